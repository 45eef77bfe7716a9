/* Prints a query's result with a tab between columns. Texts are quoted and escaped, so that none is taken for a NULL.
 */
#ifndef ROWS_H
#define ROWS_H

#include "hive.h"

void print_headings(const Schema *schema);

/* False if the columns differ in length, or one has a type that the IDL lacks. */
bool count_rows(const Page *page, size_t *count);
void print_rows(const Page *page, size_t count);

#endif

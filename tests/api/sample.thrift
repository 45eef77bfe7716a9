/** One of each thing that gets a name in C. */
typedef i64 Id

const i32 MAX_PAGES = 1000
const list<string> LANGUAGES = ["en"]

enum Format { PAPER = 1, eBook }

struct Book {
  1: required Id id
  2: string title = "untitled"
  3: optional binary cover
  4: Format format
  5: list<Book> sequels
  6: map<string, double> prices
  7: set<i16> years
  8: uuid ISBNKey
  9: bool register
}

union Query {
  1: Id id
  2: string title
}

exception NotFound { 1: Query query }

service Catalogue {
  Book findBook(1: Query query) throws (1: NotFound missing)
}

service Library extends Catalogue {
  i32 count()
  void lend(1: Id id, 2: string reader)
  oneway void browse()
}

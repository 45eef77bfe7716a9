enum Format { PAPER, AUDIO }

struct Book {
  1: required string title
  2: Format format = Format.PAPER
  3: list<string> authors
  4: optional i32 pageCount
}

union Query { 1: i64 isbn, 2: string title }

struct Catalog { 1: map<string, Book> books, 2: set<Format> formats, 3: list<Book> recent }

exception NotFound { 1: string why }

service Counter {
  i32 count() (idempotent)
}

service Library extends Counter {
  Book find(1: Query query) throws (1: NotFound missing)
  string shelf(2: i32 row, 1: string room)
  oneway void suggest(1: list<string> titles)
}

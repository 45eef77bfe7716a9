/** The part of HiveServer2's interface that runs a query. Only the methods' names, the field ids and the types are on the
    wire, and a client skips the fields that are left out here. */

/** The sixth version, in which results come as columns. */
const i32 COLUMNAR_PROTOCOL = 5

enum Outcome {
  OK = 0
  OK_WITH_INFO = 1
  RUNNING = 2
  FAILED = 3
  BAD_HANDLE = 4
}

struct Status {
  1: required Outcome outcome
  5: optional string message
}

struct Token {
  1: required binary id
  2: required binary secret
}

struct Session {
  1: required Token token
}

struct Query {
  1: required Token token
  2: required i32 kind
  3: required bool hasRows
}

/** In each of these, bit N of `nulls` says that row N is NULL, from the lowest bit on. Zeros at its end may be left out. */
struct Bools { 1: required list<bool> values, 2: required binary nulls }
struct Tinyints { 1: required list<i8> values, 2: required binary nulls }
struct Smallints { 1: required list<i16> values, 2: required binary nulls }
struct Ints { 1: required list<i32> values, 2: required binary nulls }
struct Bigints { 1: required list<i64> values, 2: required binary nulls }
struct Doubles { 1: required list<double> values, 2: required binary nulls }
struct Texts { 1: required list<string> values, 2: required binary nulls }
struct Blobs { 1: required list<binary> values, 2: required binary nulls }

/** Dates, decimals and nested values come as texts. */
union Column {
  1: Bools bools
  2: Tinyints tinyints
  3: Smallints smallints
  4: Ints ints
  5: Bigints bigints
  6: Doubles doubles
  7: Texts texts
  8: Blobs blobs
}

struct Page { 3: list<Column> columns }
struct Heading { 1: required string name }
struct Schema { 1: required list<Heading> headings }

struct OpenRequest {
  1: required i32 protocol = COLUMNAR_PROTOCOL
}

struct OpenReply {
  1: required Status status
  2: required i32 protocol
  3: optional Session session
}

struct ExecuteRequest {
  1: required Session session
  2: required string sql
}

struct ExecuteReply {
  1: required Status status
  2: optional Query query
}

struct SchemaReply {
  1: required Status status
  2: optional Schema schema
}

struct FetchRequest {
  1: required Query query
  /** Zero goes forward. */
  2: required i32 direction = 0
  3: required i64 maxRows = 1000
}

struct FetchReply {
  1: required Status status
  3: optional Page page
}

struct QueryRequest { 1: required Query query }
struct SessionRequest { 1: required Session session }
struct StatusReply { 1: required Status status }

service Hive {
  OpenReply OpenSession(1: OpenRequest request)
  /** Returns when the statement has run. */
  ExecuteReply ExecuteStatement(1: ExecuteRequest request)
  SchemaReply GetResultSetMetadata(1: QueryRequest request)
  /** A page without rows is the end. */
  FetchReply FetchResults(1: FetchRequest request)
  /** Closes its queries too. */
  StatusReply CloseSession(1: SessionRequest request)
}

// Names on which Apache's rules differ from spry's own, and structs that methods reach only from afar.
namespace c_glib MyShop
namespace * ignored

include "stockRoom.thrift"

enum Size { SMALL, LARGE }

struct Unused { 1: i32 number }

struct SKUCode { 1: string text }

union Choice {
  1: SKUCode code
  2: Size size
}

struct shelf_row {
  7: list<shelf_row> below
  2: required map<i16, Choice> choices
  4: optional string label = "new"
}

exception SoldOut { 1: stockRoom.Crate due }

service HTTPShop extends stockRoom.Counter {
  shelf_row get_rowByID(2: Size size, 1: map<string, set<i64>> filter) throws (3: SoldOut sold_out)
  oneway void restock() (idempotent = "true")
}

service Idle {}

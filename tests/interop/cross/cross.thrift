/** On the wire, this is the service of Apache's cross-language tests.
 * A method returns its argument unless it says otherwise. */

namespace * cross
namespace perl Cross
namespace php Cross

typedef i64 UserId

enum Numberz { ONE = 1, TWO = 2, THREE = 3, FIVE = 5, SIX = 6, EIGHT = 8 }

struct Xtruct { 1: string string_thing, 4: i8 byte_thing, 9: i32 i32_thing, 11: i64 i64_thing }
struct Xtruct2 { 1: i8 byte_thing, 2: Xtruct struct_thing, 3: i32 i32_thing }
struct Insanity { 1: map<Numberz, UserId> userMap, 2: list<Xtruct> xtructs }

exception Xception { 1: i32 errorCode, 2: string message }
exception Xception2 { 1: i32 errorCode, 2: Xtruct struct_thing }

service ThriftTest {
  void testVoid()
  bool testBool(1: bool thing)
  i8 testByte(1: i8 thing)
  i32 testI32(1: i32 thing)
  i64 testI64(1: i64 thing)
  double testDouble(1: double thing)
  string testString(1: string thing)
  binary testBinary(1: binary thing)
  Numberz testEnum(1: Numberz thing)
  UserId testTypedef(1: UserId thing)
  Xtruct testStruct(1: Xtruct thing)
  Xtruct2 testNest(1: Xtruct2 thing)
  list<i32> testList(1: list<i32> thing)
  set<i32> testSet(1: set<i32> thing)
  map<i32, i32> testMap(1: map<i32, i32> thing)
  map<string, string> testStringMap(1: map<string, string> thing)

  /** Under -4, each of -4 to -1 maps to itself. Under 4, each of 1 to 4 does. */
  map<i32, map<i32, i32>> testMapMap(1: i32 hello)

  /** Under 1, TWO and THREE map to the argument. Under 2, SIX maps to an empty Insanity. */
  map<UserId, map<Numberz, Insanity>> testInsanity(1: Insanity argument)

  /** Returns "Hello2" and the first three arguments. */
  Xtruct testMulti(1: i8 arg0, 2: i32 arg1, 3: i64 arg2, 4: map<i16, string> arg3, 5: Numberz arg4, 6: UserId arg5)

  /** "Xception" throws Xception{1001, arg}, and "TException" fails with an undeclared error. */
  void testException(1: string arg) throws (1: Xception err1)

  /** If `arg0` names an exception, throws it, with the code 1001 or 2002 and the text "This is an " and the name.
   * Otherwise returns `arg1` in an Xtruct. */
  Xtruct testMultiException(1: string arg0, 2: string arg1) throws (1: Xception err1, 2: Xception2 err2)

  oneway void testOneway(1: i32 secondsToSleep)
}

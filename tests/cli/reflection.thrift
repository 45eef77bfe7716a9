struct SpryIdlFile {
  1: string name               // Without its folder.
  2: binary text               // With no comments or BOM, and lines that end in LF.
  3: map<string, i32> includes // For each path that it includes, the index of an earlier file.
  4: bool allow_neg_keys       // Whether its field ids below 1 were kept.
}

struct SpryIdlService {
  1: string name       // What a multiplexing client calls it.
  2: string definition // Its name in the IDL.
  3: optional i32 file // The index of the file that defines it.
}

struct SpryIdl {
  1: list<SpryIdlService> services // The first answers to bare method names too.
  2: list<SpryIdlFile> files
}

service SpryReflection {
  SpryIdl spry_reflect()
}

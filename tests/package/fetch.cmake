include(FetchContent)
FetchContent_Declare(spry GIT_REPOSITORY ${SPRY_URL} GIT_TAG main)
FetchContent_MakeAvailable(spry)

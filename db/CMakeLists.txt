add_library(autotune_db STATIC database.cpp merge.cpp pack.cpp record_stream.cpp schema.cpp sqlite.cpp upkeep.cpp)
target_include_directories(autotune_db PUBLIC .)
target_link_libraries(autotune_db PRIVATE SQLite::SQLite3 ZLIB::ZLIB autotune_warnings)

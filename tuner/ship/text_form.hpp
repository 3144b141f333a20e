// A database as text: a line of JSON for each record, between one that gives the format and one that marks the end.
#pragma once

#include <ostream>

#include "record_stream.hpp"

namespace autotune {

/// Two databases that hold the same give the same text.
void write_text(const db::Database& database, std::ostream& out);

/// Throws a BadInput failure that names the file and the line.
db::Database read_text(const std::string& path);

}  // namespace autotune

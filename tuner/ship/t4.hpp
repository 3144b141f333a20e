#pragma once

#include <ostream>

#include "database.hpp"

namespace autotune {

/// A problem's trials in the T4 format, in which other tuners exchange results.
void write_t4(const db::Database& database, const db::Key& key, std::ostream& out);

}  // namespace autotune

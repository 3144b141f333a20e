#pragma once

#include "sqlite.hpp"

namespace autotune::db {

/// "ATUN", in the file's header.
inline constexpr int64_t application_id = 0x4154554e;
inline constexpr int64_t format_version = 1;

/// Whether the file has its tables; an empty file has none yet. Throws if it is not ours, or from a newer release.
bool has_schema(const Connection& connection);

/// Reads the whole file, and throws if it is damaged.
void require_integrity(const Connection& connection);

void create_schema_if_missing(const Connection& connection);

}  // namespace autotune::db

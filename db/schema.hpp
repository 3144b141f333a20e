#pragma once

#include "sqlite.hpp"

namespace autotune::db {

/// "ATUN", in the file's header.
inline constexpr int64_t application_id = 0x4154554e;
inline constexpr int64_t format_version = 3;
inline constexpr int64_t first_version_with_users_kernels = 3;
inline constexpr int64_t first_version_with_ceilings = 3;  // And with trials' residency.

/// 0 for an empty file. Throws if the file is not ours, or from a newer release.
int64_t version_of(const Connection& connection);

/// Why a format of this version cannot be read.
std::string too_new(int64_t version);

/// Reads the whole file, and throws if it is damaged.
void require_integrity(const Connection& connection);

/// Creates or upgrades the tables, in one transaction.
void migrate(const Connection& connection, int64_t version = format_version);

}  // namespace autotune::db

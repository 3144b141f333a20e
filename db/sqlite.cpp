#include "sqlite.hpp"

#include <sqlite3.h>

#include "records.hpp"

namespace autotune::db {

void Statement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Statement::Statement(const Connection& connection, std::string_view sql) : connection_(&connection) {
  sqlite3_stmt* statement = nullptr;
  connection.check(
      sqlite3_prepare_v2(connection.handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  statement_.reset(statement);
}

void Statement::bind_one(int64_t value) {
  connection_->check(sqlite3_bind_int64(statement_.get(), ++parameter_, value));
}

void Statement::bind_one(double value) {
  connection_->check(sqlite3_bind_double(statement_.get(), ++parameter_, value));
}

void Statement::bind_one(std::string_view value) {
  // A null pointer would bind NULL rather than empty text.
  connection_->check(sqlite3_bind_text64(statement_.get(), ++parameter_, value.empty() ? "" : value.data(),
                                         value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind_one(Blob value) {
  connection_->check(
      sqlite3_bind_blob64(statement_.get(), ++parameter_, value.bytes.data(), value.bytes.size(), SQLITE_TRANSIENT));
}

void Statement::bind_one(const Cell& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return bind_one(*number);
  if (const auto* number = std::get_if<double>(&value)) return bind_one(*number);
  if (const auto* words = std::get_if<std::string>(&value)) return bind_one(*words);
  bind_one(std::nullopt);
}

void Statement::bind_one(std::nullopt_t /*null*/) {
  connection_->check(sqlite3_bind_null(statement_.get(), ++parameter_));
}

bool Statement::step() {
  column_ = 0;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) connection_->check(status);
  return status == SQLITE_ROW;
}

int64_t Statement::integer() { return sqlite3_column_int64(statement_.get(), column_++); }

double Statement::real() { return sqlite3_column_double(statement_.get(), column_++); }

std::optional<double> Statement::optional_real() {
  if (!next_is_null()) return real();
  skip(1);
  return std::nullopt;
}

std::string Statement::text() {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  return {start, start + sqlite3_column_bytes(statement_.get(), column_++)};
}

Cell Statement::cell() {
  const int type = sqlite3_column_type(statement_.get(), column_);
  if (type == SQLITE_INTEGER) return integer();
  if (type == SQLITE_FLOAT) return real();
  if (type != SQLITE_NULL) return text();
  skip(1);
  return {};
}

bool Statement::has_next() const { return column_ < sqlite3_column_count(statement_.get()); }

std::string Statement::next_name() const { return sqlite3_column_name(statement_.get(), column_); }

bool Statement::next_is_null() const { return sqlite3_column_type(statement_.get(), column_) == SQLITE_NULL; }

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }

Connection::Connection(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
  // Opening a pipe would wait for ever.
  if (std::error_code unknown; exists(path_, unknown) && !is_regular_file(path_, unknown)) {
    throw Error(path_.string() + ": not a regular file");
  }
  const int flags = mode == Mode::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* handle = nullptr;
  // An absolute path keeps SQLite from taking ":memory:" or "file:..." for anything but a file's name.
  const int status = sqlite3_open_v2(std::filesystem::absolute(path_).c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  check(status);
  check(sqlite3_busy_timeout(handle, mode == Mode::Read ? 5'000 : 60'000));
}

void Connection::execute(const std::string& script) const {
  check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Connection::copy_from(const Connection& source) const {
  sqlite3_backup* backup = sqlite3_backup_init(handle_.get(), "main", source.handle_.get(), "main");
  if (backup == nullptr) check(SQLITE_ERROR);
  const int status = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (status != SQLITE_DONE) throw Error(source.path_.string() + ": " + sqlite3_errstr(status));
}

// After some errors SQLite has already rolled back, so a failure here means nothing.
void Connection::roll_back() const { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Connection::check(int status) const {
  if (status == SQLITE_OK) return;
  if (sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_ROLLBACK) {
    throw Error(path_.string() + ": a writer was killed in mid-commit; `autotune db check`, or tuning, repairs it");
  }
  throw Error(path_.string() + ": " + sqlite3_errmsg(handle_.get()));
}

}  // namespace autotune::db

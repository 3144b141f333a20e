#include "cli/commands/output.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "support/failure.hpp"
#include "temporary_file.hpp"

namespace autotune {
namespace {

namespace fs = std::filesystem;

/// The file that opening the path would write, even if it does not exist yet.
fs::path final_target(const fs::path& path) {
  constexpr int most_links = 40;
  fs::path target = absolute(path);
  std::error_code unknown;
  for (int links = 0; links < most_links && is_symlink(target, unknown); ++links)
    target = target.parent_path() / read_symlink(target);
  const fs::path plain = weakly_canonical(target, unknown);
  return unknown ? target : plain;
}

/// The existing files that a manifest's pattern may name, whatever its formulas give.
void add_matches(std::vector<fs::path>& inputs, const fs::path& folder, const manifest::Pattern& pattern) {
  const auto literal = [](std::string text) {
    for (const std::string special : {"\\", "*", "?", "["}) boost::replace_all(text, special, "\\" + special);
    return text;
  };
  std::string name = literal(folder / pattern.texts[0]);
  for (const std::string& text : std::span(pattern.texts).subspan(1)) name += "*" + literal(text);
  glob_t found{};
  glob(name.c_str(), 0, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): no thread has started
  inputs.insert(inputs.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
}

std::vector<fs::path> inputs_of(const DatabaseList& databases, const Filter& filter) {
  std::vector<fs::path> inputs = databases.shipped_paths();
  for (const fs::path& database : databases.paths) {
    inputs.push_back(database);
    inputs.push_back(db::journal_of(database));
  }
  if (!filter.workload.path.empty()) inputs.emplace_back(filter.workload.path);
  for (const KernelPointer& kernel : filter.kernels.manifests) {
    const manifest::Bundle& bundle = kernel->manifest().bundle;
    const fs::path folder = fs::path(bundle.path).parent_path();
    for (const SourceFile& file : bundle.files) inputs.push_back(folder / file.name);
    for (const manifest::ArgumentSpec& argument : kernel->manifest().arguments) {
      for (const manifest::Pattern* name : argument.contents.files()) add_matches(inputs, folder, *name);
    }
  }
  return inputs;
}

/// Replacing one of these would cut off whoever reads from it.
bool is_stream(const fs::path& out) {
  std::error_code unknown;
  return exists(out, unknown) && (!is_regular_file(out, unknown) || equivalent(out, "/dev/stdout", unknown));
}

void write_through(const fs::path& file, const fs::path& out, const std::function<void(std::ostream&)>& write) {
  std::ofstream stream(file, std::ios::binary);
  if (!stream) refuse_input(fmt::format("{}: {}", out.string(), std::generic_category().message(errno)));
  write(stream);
  stream.close();
  if (!stream) throw std::system_error(errno, std::generic_category(), "cannot write " + out.string());
}

}  // namespace

void refuse_to_replace_input(const DatabaseList& databases, const Filter& filter, const fs::path& out) {
  if (is_stream(out)) return;
  for (const fs::path& input : inputs_of(databases, filter)) {
    if (std::error_code unknown; equivalent(input, out, unknown) || final_target(input) == final_target(out)) {
      refuse_input(fmt::format("the output {} would replace {}, which this command reads; name another file with --out",
                               out.string(), input.string()));
    }
  }
}

void check_text_output(const DatabaseList& databases, const Filter& filter, const fs::path& out) {
  std::string start(13, ' ');
  if (std::error_code unknown; is_regular_file(out, unknown)) std::ifstream(out).read(start.data(), std::ssize(start));
  if (start == "SQLite format")
    refuse_input(out.string() + " is a database; --out names the text to write, and --db what to read");
  refuse_to_replace_input(databases, filter, out);
}

void write_out(const fs::path& out, const std::function<void(std::ostream&)>& write) {
  if (is_stream(out)) return write_through(out, out, write);
  const fs::path target = final_target(out);
  // A rename would replace even a file that its owner has made read-only.
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT)
    refuse_input(fmt::format("{}: {}", out.string(), std::generic_category().message(errno)));
  struct stat earlier {};
  const bool replaces = stat(target.c_str(), &earlier) == 0;
  std::optional<db::TemporaryFile> draft;
  try {
    draft.emplace(target.parent_path(), replaces ? db::TemporaryFile::owner_only : fs::perms{0666});
  } catch (const db::Error& error) {
    refuse_input(fmt::format("{}: {}", out.string(), error.what()));
  }
  write_through(draft->path(), out, write);
  if (replaces) {
    // Only root may give a file away, but any member of its group may keep the group.
    [[maybe_unused]] const int ignored =
        chown(draft->path().c_str(), geteuid() == 0 ? earlier.st_uid : geteuid(), earlier.st_gid);
    chmod(draft->path().c_str(), earlier.st_mode & 0777);
  }
  draft->replace(target);
}

}  // namespace autotune

#include "compile/nvcc.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "compile/build_folder.hpp"
#include "compile/file_stamp.hpp"
#include "compile/ptx_text.hpp"
#include "compile/report.hpp"
#include "manifest/read/program.hpp"
#include "support/failure.hpp"

namespace autotune {
namespace {

// Other options of nvcc run programs or read files, which a manifest must not be able to do.
constexpr std::string_view passed_options =
    " gpu-architecture std use_fast_math ftz prec-div prec-sqrt fmad maxrregcount restrict extra-device-vectorization"
    " generate-line-info lineinfo device-debug G dopt O0 O1 O2 O3 ptxas-options Xptxas disable-warnings w diag-suppress"
    " diag-warn diag-error expt-relaxed-constexpr extended-lambda expt-extended-lambda jump-table-density jtd ";
constexpr std::string_view nvrtc_only_options =
    " device-as-default-execution-space default-device builtin-move-forward builtin-initializer-list device-int128"
    " device-float128 minimal ";
constexpr std::string_view nvcc_prefix = "nvcc-";
constexpr std::string_view name_variable = "autotune_lowered_name_";

struct NvccOptions {
  std::vector<std::string> flags{"--expt-relaxed-constexpr", "--extended-lambda"};
  std::string macros;  // As directives, because nvcc puts its -D options in a shell command without escaping them.

  void add(std::string_view option) {
    option.remove_prefix(std::min(option.find_first_not_of(' '), option.size()));
    const std::vector<std::string> words = split(option, " =");
    const std::string first = words.empty() ? "" : words[0];
    const auto after = [&](size_t length) {
      return std::string(option.substr(std::min(option.find_first_not_of(" =", length), option.size())));
    };
    const std::string name = " " + first.substr(std::min(first.find_first_not_of('-'), first.size())) + " ";
    if (first.starts_with("-D") || first == "--define-macro") {
      std::string definition = after(first[1] == 'D' ? 2 : first.size());
      const size_t equals = definition.find('=');
      macros += fmt::format("#define {}\n",
                            equals == std::string::npos ? definition + " 1" : definition.replace(equals, 1, " "));
    } else if (first.starts_with("-U") || first == "--undefine-macro") {
      macros += fmt::format("#undef {}\n", after(first[1] == 'U' ? 2 : first.size()));
    } else if (first.starts_with('-') && passed_options.find(name) != std::string_view::npos && is_plain(option)) {
      flags.push_back(words.size() > 1 ? first + "=" + after(first.size()) : first);
    } else if (nvrtc_only_options.find(name) == std::string_view::npos) {
      throw Failure(Cause::Compiler, fmt::format("the option '{}' is not among those that are passed to it", option));
    }
  }

  static bool is_plain(std::string_view option) {
    return std::ranges::all_of(option, [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
             std::string_view("_+-=, ").find(letter) != std::string_view::npos;
    });
  }
};

std::string line_directive(const std::string& name) { return fmt::format("#line 1 {}\n", c_string(name)); }

/// A program's names may be absolute or lead out of their folder, so on disk its files have numbers instead.
std::string with_numbered_includes(const SourceFile& file, const std::vector<SourceFile>& files) {
  constexpr std::string_view directive = "#include \"";
  std::string text = line_directive(file.name);
  std::istringstream lines(file.text);
  for (std::string line; std::getline(lines, line); text += line + '\n') {
    if (!line.starts_with(directive)) continue;
    const size_t length = line.find('"', directive.size()) - directive.size();
    const auto included = std::ranges::find(files, line.substr(directive.size(), length), &SourceFile::name);
    if (included != files.end()) line.replace(directive.size(), length, fmt::format("{}.h", included - files.begin()));
  }
  return text;
}

/// nvcc cannot be asked for a mangled name, but the PTX has it as the initial value of a pointer.
void write_program(const BuildFolder& folder, const Kernel& kernel, const std::string& macros) {
  const std::vector<SourceFile>& files = kernel.program->files();
  for (size_t i = 0; i < files.size(); ++i) {
    // The real headers come first, in place of the stand-in. <assert.h> depends on the NDEBUG at its place.
    folder.write(fmt::format("{}.h", i), files[i].name == manifest::standard_file
                                             ? "#include <assert.h>\n"
                                             : with_numbered_includes(files[i], files));
  }
  std::string main;
  for (const std::string& header : split(manifest::standard_headers, " "))
    main += fmt::format("#include <{}>\n", header);
  main += macros + "#include <assert.h>\n#include \"0.h\"\n" + line_directive("autotune/names");
  for (size_t i = 0; i < kernel.names.size(); ++i) {
    main += fmt::format("extern \"C\" {{ __device__ const volatile void* {}{} = (const volatile void*)({}); }}\n",
                        name_variable, i, kernel.names[i]);
  }
  folder.write("main.cu", main);
}

/// As in "13.0".
std::string cuda_version_of(std::string_view ptx) {
  constexpr std::string_view label = "Cuda compilation tools, release ";
  const size_t at = ptx.find(label);
  if (at == std::string_view::npos) return "unknown";
  ptx.remove_prefix(at + label.size());
  return std::string(ptx.substr(0, ptx.find_first_of(",\n")));
}

/// The absolute paths in a make rule of nvcc's, which has a line for each and escapes only spaces.
std::vector<std::string> headers_in(std::string_view rule) {
  std::vector<std::string> paths;
  for (std::string line : split(rule, "\n")) {
    line.erase(0, line.find_first_not_of(' '));
    if (line.ends_with(" \\")) line.resize(line.size() - 2);
    for (size_t at = 0; (at = line.find("\\ ", at)) != std::string::npos;) line.erase(at, 1);
    if (line.starts_with('/')) paths.push_back(std::move(line));
  }
  return paths;
}

Build build_in_two_steps(const std::filesystem::path& nvcc, const Kernel& kernel, int newest_major) {
  NvccOptions options;
  for (const std::string& option : kernel.options()) options.add(option);
  const BuildFolder folder;
  const auto run = [&](std::initializer_list<std::string> arguments) {
    std::vector<std::string> command{nvcc};
    command.insert(command.end(), options.flags.begin(), options.flags.end());
    command.insert(command.end(), arguments);
    std::string log = folder.run(std::move(command));
    log.erase(log.find_last_not_of('\n') + 1);
    return log.empty() ? "it printed nothing" : log;
  };

  write_program(folder, kernel, options.macros);
  const auto compile = [&](const std::string& is_relocatable) {
    return run({"--ptx", "main.cu", "--output-file=named.ptx", "--relocatable-device-code=" + is_relocatable,
                "--generate-dependencies-with-compile", "--dependency-output=headers.d"});
  };
  Build build{.log = compile("false")};
  // Another kernel of the file may launch kernels.
  if (build.log.find("requires separate compilation mode") != std::string::npos) build.log = compile("true");
  std::string ptx = folder.read("named.ptx");
  if (ptx.empty()) return build;
  build.headers = headers_in(folder.read("headers.d"));
  const std::string version = cuda_version_of(ptx);
  if (const int64_t major = parse_integer(version.substr(0, 2)).value_or(0); major > newest_major) {
    throw Failure(Cause::Compiler, fmt::format("it is of CUDA {}, and NVRTC of CUDA {}; set AUTOTUNE_NVCC to one of "
                                               "NVRTC's version, whose code the driver can load",
                                               major, newest_major));
  }
  std::vector<std::string> symbols;
  std::vector<std::string> entries;
  for (const std::string& name : kernel.names) {
    symbols.push_back(take_pointer(ptx, fmt::format("{}{}", name_variable, symbols.size())));
    if (symbols.back().empty()) throw Failure(Cause::Compiler, "its PTX has no address for " + name);
    if (!name.starts_with('&') && std::ranges::count(entries, symbols.back()) == 0) entries.push_back(symbols.back());
  }
  // The file's other kernels would take time, and need not compile with this config.
  const auto assemble = [&](const std::string& text) {
    folder.write("main.ptx", text);
    return run({"--cubin", "main.ptx", "--output-file=main.cubin", "--ptxas-options=--verbose",
                fmt::format("--entries={}", fmt::join(entries, ","))});
  };
  build.log = assemble(ptx);
  // Nor need they link, but ptxas checks that for all. Debug information would not survive this edit.
  if (build.log.find("Unresolved extern") != std::string::npos) build.log = assemble(without_unreachable(ptx, symbols));
  build.cubin = folder.read("main.cubin");
  if (!build.succeeded()) return build;
  // Like the symbols, the compiler's name travels behind the cubin.
  build.cubin += '\0' + std::string(nvcc_prefix) + version;
  append_symbols(build.cubin, symbols);
  build.resources = reported_resources(build.log, symbols.at(0));
  return build;
}

}  // namespace

Build compile_with_nvcc(const std::filesystem::path& nvcc, const Kernel& kernel, int newest_major) {
  try {
    return build_in_two_steps(nvcc, kernel, newest_major);
  } catch (const Failure& failure) {
    return {.log = failure.what()};
  }
}

std::string nvcc_that_built(std::string_view cubin) {
  const std::string_view before_symbols = cubin.substr(0, cubin.rfind('\0'));
  const std::string_view name = before_symbols.substr(before_symbols.rfind('\0') + 1);
  return std::string(name.starts_with(nvcc_prefix) ? name : "");
}

void CompilerNames::add(std::string_view cubin) {
  if (cubin.empty()) return;
  const std::string nvcc = nvcc_that_built(cubin);
  names_.insert(nvcc.empty() ? nvrtc_ : nvcc);
}

std::string CompilerNames::text() const { return empty() ? nvrtc_ : fmt::format("{}", fmt::join(names_, " and ")); }

std::string nvcc_fingerprint(const std::filesystem::path& nvcc) {
  std::error_code missing;
  const std::filesystem::path file = canonical(nvcc, missing);
  if (missing) return {};
  // nvcc inherits these variables, which give it flags, its host compiler and folders of headers.
  std::set<std::string_view> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    if (variable.starts_with("NVCC_") || variable.starts_with("CPATH=") || variable.starts_with("CPLUS_INCLUDE_PATH="))
      variables.insert(variable);
  }
  return hash_text(fmt::format("{}{}", file_stamp(file), fmt::join(variables, "\n")));
}

}  // namespace autotune

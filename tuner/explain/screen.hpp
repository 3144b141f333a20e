#pragma once

#include <string>
#include <vector>

namespace autotune {

struct ScreenSize {
  size_t columns = 100;
  size_t rows = 40;
};

/// The size of the terminal on stdout, or else the default.
ScreenSize screen_size();

/// A label, and words that are wrapped beside it.
struct Paragraph {
  std::string label;
  std::vector<std::string> words;
  size_t rank = 0;  // The highest ranks are dropped first, and 0 never is.
  std::string separator = " ";
};

struct Section {
  std::string heading;  // Without one, the paragraphs start at the margin.
  std::vector<Paragraph> paragraphs;
};

/// Leaves out paragraphs until there is a row to spare for the prompt, and then ends with `if_cut`.
std::string fit_to_screen(std::vector<Section> sections, ScreenSize size, const std::string& if_cut);

}  // namespace autotune

#include <cstdlib>
#include <set>

#include "stand_in/capture/traced.hpp"

namespace autotune::stand_in {
namespace {

cupti::Callback* subscriber = nullptr;
std::set<cupti::CallbackId> enabled;

}  // namespace

void notify(cupti::CallbackId id, const cupti::ApiCall& call) {
  if (enabled.contains(id)) subscriber(nullptr, cupti::DriverApi, id, &call);
}

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" int cuptiSubscribe(void** /*handle*/, cupti::Callback* callback, void* /*user_data*/) {
  subscriber = callback;
  return secure_getenv("STAND_IN_HAS_PROFILER") != nullptr ? 39 : 0;
}

extern "C" int cuptiEnableCallback(uint32_t /*enable*/, void* /*handle*/, cupti::Domain domain, cupti::CallbackId id) {
  if (domain == cupti::DriverApi) enabled.insert(id);
  return 0;
}

extern "C" int cuptiGetResultString(int /*result*/, const char** text) {
  *text = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace autotune::stand_in

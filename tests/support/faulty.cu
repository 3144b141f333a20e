// Doubles each element of `in` into `out`, with the fault that FAULT names.
enum class Fault : unsigned char { none, half, past_end, into_input, into_later_input, illegal, spins, spoils_scratch };
constexpr Fault fault = Fault::FAULT;

constexpr unsigned spoiled = 0x5b01;
constexpr unsigned long long patience_nanoseconds = 6'000'000'000;

__device__ const float* first_input;

__device__ unsigned long long nanoseconds() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

extern "C" __global__ void twice(float* in, float* out, const unsigned* scratch, float* nowhere) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned count = gridDim.x * blockDim.x;
  if (fault == Fault::half && i >= count / 2) return;
  out[i] = fault == Fault::spoils_scratch && *scratch == spoiled ? 0 : 2 * in[i];
  if (i != 0) return;
  if (fault == Fault::past_end) out[count] = 0;
  if (fault == Fault::into_input) in[0] = 0;
  if (first_input == nullptr) first_input = in;
  if (fault == Fault::into_later_input && in != first_input) in[5] = 0;
  if (fault == Fault::illegal) *nowhere = 0;
  for (const auto start = nanoseconds(); fault == Fault::spins && nanoseconds() - start < patience_nanoseconds;) {
  }
}

extern "C" __global__ void spoil(unsigned* scratch) { *scratch = spoiled; }

extern "C" __global__ void reference(const float* in, double* expected, float* allowed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  expected[i] = 2.0 * in[i];
  allowed[i] = 0;
}

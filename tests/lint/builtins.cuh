// What NVRTC declares by itself, so that clang-tidy can read device code without a toolkit that it knows.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __grid_constant__
#define __launch_bounds__(...)

struct Index3 {
  unsigned x, y, z;
};
struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) double2 {
  double x, y;
};
struct float3 {
  float x, y, z;
};
struct float4 {
  float x, y, z, w;
};
extern __device__ const Index3 threadIdx, blockIdx, blockDim, gridDim;

#pragma clang force_cuda_host_device begin
unsigned long long __cvta_generic_to_shared(const void*);
void* __cvta_shared_to_generic(unsigned long long);
void __syncwarp();
int __syncthreads_and(int);
int __all_sync(unsigned, int), __clzll(long long), __ffs(int);
unsigned __ballot_sync(unsigned, int);
unsigned __reduce_max_sync(unsigned, unsigned);
unsigned __umulhi(unsigned, unsigned);
float __int_as_float(int);
unsigned __float_as_uint(float), __vmaxu4(unsigned, unsigned), __funnelshift_r(unsigned, unsigned, unsigned);
float __uint_as_float(unsigned), __expf(float), __fdividef(float, float), __fmul_rn(float, float), __fsqrt_rn(float);
float exp(float);
float cospif(float), expf(float), sqrtf(float), fabsf(float), fmaf(float, float, float), logf(float), rsqrtf(float);
long long __double_as_longlong(double);
bool isfinite(double), isinf(double), isnan(double);
double copysign(double, double), fmax(double, double), fmin(double, double);
double __longlong_as_double(long long), __fma_rn(double, double, double), exp(double), fabs(double), tanh(double);
int __double2hiint(double), __double2loint(double);
double __hiloint2double(int, int);
double fma(double, double, double), __dadd_rn(double, double), __dmul_rn(double, double), __dsub_rn(double, double);
double log2(double), rint(double), sqrt(double);
long long __double2ll_rn(double);
float __fmul_rz(float, float);
unsigned __dp4a(unsigned, unsigned, unsigned);
unsigned __byte_perm(unsigned, unsigned, unsigned);
void* __cvta_global_to_generic(unsigned long long);
void* memcpy(void*, const void*, decltype(sizeof(0)));
int __syncthreads_or(int);

// clang-format off
template <class T> T __ldcg(const T*);
template <class T> T __ldcs(const T*);
template <class T> T __ldca(const T*);
template <class T> T __shfl_sync(unsigned, T, int);
template <class T> T __shfl_up_sync(unsigned, T, int);
template <class T> T __shfl_xor_sync(unsigned, T, int);
template <class T, class U> T atomicAdd(T*, U);
template <class T, class U> T atomicMax(T*, U);
template <class T, class U> T atomicOr(T*, U);
template <class T, class U> T atomicXor(T*, U);
template <class T, class U> auto max(T a, U b) -> decltype(a + b);
template <class T, class U> auto min(T a, U b) -> decltype(a + b);
// clang-format on
#pragma clang force_cuda_host_device end

// The forces within groups of charged particles, whose members lie anywhere in a table of (x, y, z, charge).
// A thread takes a group, so the group is the contiguous index: members[member][group], forces[member][axis][group].
using i64 = long long;

constexpr int group_size = 16;

/// Softened, so that a particle's force on itself is zero and needs no branch.
__device__ void add_force(float3& force, float4 on, float4 from) {
  const float3 apart{on.x - from.x, on.y - from.y, on.z - from.z};
  const float nearness = rsqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 1.0F);
  const float strength = on.w * from.w * nearness * nearness * nearness;
  force.x += strength * apart.x;
  force.y += strength * apart.y;
  force.z += strength * apart.z;
}

__device__ void store_force(float* forces, float3 force, i64 member, i64 group, i64 groups) {
  forces[(3 * member + 0) * groups + group] = force.x;
  forces[(3 * member + 1) * groups + group] = force.y;
  forces[(3 * member + 2) * groups + group] = force.z;
}

// No __launch_bounds__, since it would override the manifest's cap on registers.
extern "C" __global__ void gather(float* __restrict__ forces, const float4* __restrict__ table,
                                  const int* __restrict__ members, i64 groups) {
  // Registers cannot be indexed by a loop's counter. Each thread keeps to its own column, so no barrier is needed.
  extern __shared__ float4 gathered[][threads];

  for (i64 group = i64{blockIdx.x} * threads + threadIdx.x; group < groups; group += i64{gridDim.x} * threads) {
#pragma unroll
    for (int i = 0; i < group_size; ++i) gathered[i][threadIdx.x] = table[members[i * groups + group]];

    float3 sums[group_size] = {};
#pragma unroll 1
    for (int j = 0; j < group_size; ++j) {
      const float4 from = gathered[j][threadIdx.x];
#pragma unroll
      for (int i = 0; i < group_size; ++i) add_force(sums[i], gathered[i][threadIdx.x], from);
    }
#pragma unroll
    for (int i = 0; i < group_size; ++i) store_force(forces, sums[i], i, group, groups);
    if (!grid_stride) break;
  }
}

extern "C" __global__ void gather_reference(float* forces, const float4* table, const int* members, i64 groups) {
  const i64 i = i64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= group_size * groups) return;
  float3 sum{};
  for (int j = 0; j < group_size; ++j) add_force(sum, table[members[i]], table[members[j * groups + i % groups]]);
  store_force(forces, sum, i / groups, i % groups, groups);
}

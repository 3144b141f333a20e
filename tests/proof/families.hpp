// Every family of kernels, with the methods and passes that a few random configs would miss.
#pragma once

#include <array>
#include <string_view>

namespace autotune::proof {

struct Family {
  std::string_view name;
  std::string_view template_name;
  std::string_view kinds;  // They take turns.
  size_t configs;
  std::string_view settings;
};

inline constexpr auto families = std::to_array<Family>({
    {"direct", "direct", "f32,bf16,e4m3", 3},
    {"simt, through L1", "simt", "f32,f16", 2, "staging=l1 tile_k=8 split_k=1"},
    {"simt, shared", "simt", "f32,bf16", 2, "staging=shared unroll=8 split_k=1"},
    {"simt, double buffer", "simt", "f32,e4m3", 2, "staging=double_buffer unroll=8"},
    {"simt, async", "simt", "f32", 2, "staging=async unroll=8 split_k=1"},
    {"sliced", "sliced", "f32", 2},
    {"gemv", "gemv", "f32,bf16,e4m3", 3},
    {"mma", "mma", "f16,bf16,f32-tf32", 3, "split_k=1"},
    {"mma, repack and reduce passes", "mma", "f16,f32-tf32", 2, "repack=both split_k=2"},
    {"mma, split pass", "mma", "f32-split", 1},
    {"hopper", "hopper", "f16,bf16", 4, "products=6 split_k=1"},
    {"hopper, TMA stores", "hopper", "f16,bf16", 2, "products=6 split_k=1 store=tma"},
    {"hopper, ping-pong", "hopper", "bf16", 1,
     "products=6 ping_pong=1 tile_m=128 finish=together cluster_k=1 split_k=1"},
    {"hopper, cluster_k", "hopper", "bf16", 1, "products=6 cluster_k=2 cluster_m=1 cluster_n=1 finish=together"},
    {"hopper, stream-K", "hopper", "bf16", 1, "products=6 split_k=stream"},
    {"hopper, e4m3 and tf32", "hopper", "e4m3,f32-tf32", 2, "products=6"},
    {"hopper, split passes", "hopper", "f32-split", 1, "products=3 prefetch=0"},
    {"general", "general", "bf16,e4m3,c64,pointer-arrays,int4,grouped", 6},
    {"tiny", "tiny", "tiny-batch", 4},
    {"wide direct", "direct", "f64,c64,pointer-arrays", 3},
    {"wide simt", "simt", "f64,c64,c128,pointer-arrays", 4},
    {"wide mma, cp.async", "mma", "f64,c128", 2, "loads=threads"},
    {"wide mma, TMA", "mma", "f64,c128", 2, "loads=tma"},
    {"wide int8", "int8", "f64-split,c64-split,c128-split", 3},
    {"wide real_hopper", "real_hopper", "c64-split", 1, "prefetch=0"},
    {"wide real_mma", "real_mma", "c64-split", 1},
    {"linear direct, weight reordering", "direct", "int4,mxfp4,fp8-weights", 9},
    {"linear mma", "mma", "row-scales,block-scales,int4,mxfp4,gated", 5},
    {"linear hopper, scales and gates", "hopper", "row-scales,block-scales,gated", 3},
    {"linear hopper, weights", "hopper", "int4,mxfp4,fp8-weights", 3},
    {"grouped direct", "direct", "grouped,grouped-along-k", 2},
    {"grouped mma", "mma", "grouped,grouped-int4,grouped-along-k", 3},
    {"grouped hopper", "hopper", "grouped,grouped-block-scales,grouped-int4", 3, "schedule=static"},
    {"grouped hopper, dynamic", "hopper", "grouped-gated,grouped-row-scales", 2, "schedule=dynamic"},
    {"grouped hopper, along K", "hopper", "grouped-along-k", 1},
});

}  // namespace autotune::proof

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * What the fake runtimes share: memory, the host's build of the kernels, a clock that only
 * transfers advance, and the lies. It is preloaded, for the clock. The environment steers it:
 *
 *   FAKE_GPUS      addresses, separated by spaces
 *   FAKE_MB_PER_S  the speed of a transfer
 *   FAKE_SHARED    the speed of all transfers that run at once, together
 *   FAKE_START_MS  how long a runtime takes to start, by the real clock
 *   FAKE_STARTS    a file that gets a line each time that a runtime starts
 *   FAKE_LIE       any of lose, tail, ones, flip, late, tire, crawl, hang, crash, fault, deaf,
 *                  refuse, full, mig, busy, prohibited, nvlink, no-jit, coarse, tardy, unmappable,
 *                  old-rocm, read-only, dead-links, mute, nvml-hang, nvml-crash, replays, no-ipc,
 *                  legacy-ipc (as mainline amdgpu), dmabuf-ipc, and those of fake-nccl.c
 *   FAKE_BYTES     the most that the helper really moves, whatever size p2pctl asks of it
 *   FAKE_ONLY      tell it only in this way (copy, write, read, both, ipc, or load for more than
 *                  two at once), or from this address
 *   FAKE_VRAM      the size of VRAM in GiB, as NVML gives it
 *   FAKE_DISPLAY   the address of the GPU on which NVML sees a display
 *   FAKE_CHIP      the AMD architecture, if not gfx1201
 *   FAKE_FAR       set if the GPUs are on the second of two NUMA nodes; the first is then slow
 *   FAKE_WRITE     PATH=TEXT, written when a lie is told
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FAKE_HOST (-1)

int fake_gpu_count(void);
const char *fake_gpu_address(int gpu);
int fake_gpu_at(const char *address); /* FAKE_HOST if there is none */
bool fake_lies(const char *lie);

/* Says that host memory now comes from the GPUs' own NUMA node. */
void fake_move_near(void);

/* NULL if the owner is full. */
void *fake_allocate(int owner, size_t size);
void fake_allow(int gpu, int owner, bool allowed);
int fake_owner_of(const void *pointer);
int fake_count_peers(int gpu);

/* A runtime calls it when it starts. */
void fake_start(void);
void fake_advance_clock(uint64_t nanoseconds);
void fake_leave_trace(void);
unsigned fake_count_crossings(void);

/* A handle has 32 bytes. These fail as FAKE_LIE says, and for a handle of this very process. */
bool fake_export(void *pointer, void *ret_handle);
void *fake_attach(int gpu, const void *bytes);
void fake_detach(void *pointer);

/* Memory that another process can map by its handle. */
void *fake_share(size_t size, void *ret_handle);
void *fake_map(const void *bytes);

/* These return false for a fault. A copy with no access goes by way of the host, and succeeds. */
bool fake_copy(void *to, const void *from, size_t size);
bool fake_launch(int gpu, const char *kernel, const uint64_t arguments[4]);
void fake_wait(int gpu);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of NCCL that we use, which RCCL has too. A test holds it against nccl.h. */

#include <stddef.h>

enum {
	ncclSuccess = 0,
	ncclUnhandledCudaError = 1,
	ncclSystemError = 2,

	ncclSum = 0,
	ncclUint64 = 5,
};

typedef struct {
	char internal[128];
} ncclUniqueId;

/* Communicators and streams are pointers. */
int ncclGetVersion(int *ret_version);
const char *ncclGetErrorString(int result);
int ncclGetUniqueId(ncclUniqueId *ret_id);
int ncclCommInitRank(void **ret_communicator, int count, ncclUniqueId id, int rank);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
		  void *communicator, void *stream);

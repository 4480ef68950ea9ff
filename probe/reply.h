/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a worker says to p2pctl. */

#include "model/protocol.h"
#include "model/transfer.h"

void tell_phase(const char *format, ...) PRINTF(1, 2);

/* The text starts with the fact's name. */
void tell_fact(const char *format, ...) PRINTF(1, 2);

/* Ends a command. `format` may be NULL. */
void answer(enum p2p_result result, const char *format, ...) PRINTF(2, 3);

/* Ends a command and the process, whose runtime is of no more use. */
void conclude(enum p2p_result result, const char *format, ...) PRINTF(2, 3)
	__attribute__((noreturn));

/* A handle travels from one worker to another in hexadecimal. */
void tell_handle(const void *handle, size_t size);
void parse_handle(const char *text, void *ret_handle, size_t size);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * A program that takes lines and gives lines. It may be a wrapper that exits at once, or long after
 * what it wraps, so it has ended when its output has.
 */

#include "base/arena.h"
#include "base/lines.h"

struct p2p_channel;

int p2p_channel_open(struct p2p_strings argv, p2p_line_handler *on_line, void *userdata,
		     struct p2p_channel **ret);

/* Ends its input, gives it this long to end, and then kills its process group. */
void p2p_channel_close(struct p2p_channel *channel, uint64_t grace);

/* A line that cannot be sent shows as the end of the output, or as a timeout. */
void p2p_channel_send(struct p2p_channel *channel, const char *line);

/* For the calls of p2p_channel_run() from now on. */
void p2p_channel_set_timeout(struct p2p_channel *channel, uint64_t timeout);

/* Waits for one event. Returns 0, -ETIMEDOUT, -EINTR, or -EPIPE once the output has ended. */
int p2p_channel_run(struct p2p_channel *channel);

/* The end of what it has written to standard error, safe to print. */
const char *p2p_channel_complaint(const struct p2p_channel *channel);

/*
 * From now on SIGINT, SIGTERM and SIGHUP are blocked, and only interrupt p2p_channel_run() or a
 * call for which they are unblocked. Otherwise they end the program, and the channel's input.
 */
void p2p_channel_defer_interrupts(void);

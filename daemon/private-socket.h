/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * p2pctl's direct socket to the daemon, for root only. Nothing on the system bus can delay it, and
 * each reply is the report of the very pass that was asked for.
 */

#include "manager.h"

struct private_socket {
	struct manager *manager;
	sd_event_source *listener;
	struct client *clients;
};

/* It listens from the first pass on, and again after any pass that finds the socket deleted. */
int private_socket_start(struct private_socket *server, struct manager *manager);
void private_socket_done(struct private_socket *server);

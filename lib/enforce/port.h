/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/*
 * The only code that writes to a port. It does without libpci, which reopens the file between
 * a read and a write, by when the address may be another device's, and loses the write's errno.
 */

/* Opens config space for writing, if it is still the port that the facts describe. Else ENODEV. */
int p2p_port_open(const struct p2p_root *root, const struct p2p_function *port);

/* From any function's open config file. ENODEV if it reads all ones. */
int p2p_config_word_read(int config, unsigned offset, uint16_t *ret);

/* One config access each. ENODEV for a port that reads all ones. */
int p2p_port_read_acs(int config, const struct p2p_function *port, uint16_t *ret);
int p2p_port_write_acs(int config, const struct p2p_function *port, uint16_t control);

int p2p_port_write_power(const struct p2p_root *root, const struct p2p_function *port,
			 enum p2p_power power);

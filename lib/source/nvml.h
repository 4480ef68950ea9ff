/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Adds NVML's answer to the facts of a running machine. */

#include "store/nvml-record.h"

/* A record to fill in, with each GPU that is bound to nvidia. It has none unless there are two. */
struct p2p_nvml_record p2p_nvml_question(struct p2p_facts *facts);

/* Ignores a record that is void. The record's strings and lists must live as long as the facts. */
void p2p_nvml_assign(const struct p2p_root *root, const struct p2p_nvml_record *record,
		     struct p2p_facts *facts);

/* For a driver that has stopped answering: the NVLinks that it once reported may be down. */
void p2p_nvml_doubt_links(struct p2p_facts *facts);

/* Assigns the stored record. */
void p2p_nvml_read_stored(const struct p2p_root *root, struct p2p_facts *facts);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * A format that --from reads. One paste often mixes several, so each line is offered to every
 * format in the order of the table in file.c, until one takes it.
 */

#include "base/error.h"
#include "base/text.h"
#include "config/data.h"

#define P2P_LSPCI_COMMAND "sudo lspci -nnDvvvxxxx"

/* The source of pasted text, whose remedy is always lspci's whole output. */
#define P2P_TEXT_SOURCE(remedy)                                                                    \
	{                                                                                          \
		.unread_remedy = (remedy), .incomplete_remedy = (remedy),                          \
		.remedy_command = P2P_LSPCI_COMMAND " > lspci.txt"                                 \
	}
#define P2P_EXCERPT_SOURCE                                                                         \
	P2P_TEXT_SOURCE("Save this too, and give both files with --from; or use 'p2pctl capture':")

/* What the formats share while the files of one machine are read. */
struct p2p_reading {
	struct p2p_facts *facts;
	const struct p2p_data *data;
	const struct p2p_hardware *hw; /* short for a part of `data` */
	struct p2p_arena scratch;      /* freed when the reading ends */
	struct p2p_error *err;
	bool has_lspci;           /* lspci's output has given a function */
	const char *lspci_damage; /* why that output cannot show the whole machine, or NULL */

	/* These are set for `finish`. */
	struct p2p_facts *machine; /* a capture's facts, to which the text only adds; or `facts` */
	const struct p2p_format *first_format; /* in the table, of those that the text holds */
};

/* What `parse` returns, unless it fails with a negative errno. */
enum {
	P2P_LINE_PASSED_ON,
	P2P_LINE_TAKEN,
};

/* Only `detect` is required. Lines are trimmed, and last until the end of their file. */
struct p2p_format {
	/* Whether the line shows that a file holds this format. */
	bool (*detect)(const char *line);
	/* What it provides, and how to get the rest. The first format detected decides. */
	struct p2p_source source;
	/* For a format that is recognised but not read: the error to give. */
	const char *refusal;

	/* `state` is this many bytes, zeroed at first, and is kept from one file to the next. */
	size_t state_size;
	int (*parse)(struct p2p_reading *reading, void *state, const char *line);
	int (*end_file)(struct p2p_reading *reading, void *state);
	/* Runs after the last file, in the order of the table. */
	int (*finish)(struct p2p_reading *reading, void *state);
	/* Frees what the state holds outside the arenas. */
	void (*done)(void *state);

	/* In place of the above, for a format that is a whole machine in a file of its own. */
	int (*parse_document)(const char *text, const struct p2p_hardware *hw,
			      struct p2p_facts *facts, struct p2p_error *err);
};

extern const struct p2p_format p2p_format_lspci;           /* in any of its forms */
extern const struct p2p_format p2p_format_lspci_tree;      /* lspci -t, with no list beside it */
extern const struct p2p_format p2p_format_nvidia_smi;      /* plain, -q and nvlink */
extern const struct p2p_format p2p_format_smi_matrix;      /* of nvidia-smi, rocm-smi and amd-smi */
extern const struct p2p_format p2p_format_kernel_messages; /* from dmesg or the journal */
extern const struct p2p_format p2p_format_bug_report;      /* the sections that no other reads */
extern const struct p2p_format p2p_format_job_log;         /* NCCL, RCCL and their benchmarks */

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* A record is a struct stored as a JSON object that names its format and version. */

#include "base/fields.h"
#include "store/file.h"

/* Members may be added within a version. A record of a later version is refused. */
struct p2p_record_format {
	const char *name;
	uint64_t version;
	const struct p2p_field *fields;
};

/* A new document, to which the caller may add what the table of fields does not describe. */
struct p2p_json p2p_record_write(const struct p2p_record_format *format, const void *object,
				 bool *failed);

/* `ret_document` is for reading such additions, and may be NULL. A failure may fill in a part. */
int p2p_record_parse(const struct p2p_record_format *format, const char *text, void *object,
		     struct p2p_arena *arena, json_object **ret_document, struct p2p_error *err);

/* These name the file in their errors. Saving a NULL `object` removes the file. */
int p2p_record_load(const struct p2p_record_format *format, const struct p2p_root *root,
		    const char *path, void *object, struct p2p_arena *arena, struct p2p_error *err);
int p2p_record_save(const struct p2p_record_format *format, const struct p2p_root *root,
		    const char *path, const void *object, struct p2p_error *err);

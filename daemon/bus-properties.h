/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Bus properties from the report's fields. An object's user data is its struct in the report. */

#include <systemd/sd-bus.h>

#include "base/fields.h"

struct property {
	const struct p2p_field *member;
	const struct p2p_field *within; /* the object that holds it, or NULL */
};

struct properties {
	struct property *items;
	size_t count;
};

/* The members that have a name on the bus, with those of the objects within. */
struct properties properties_of(struct p2p_arena *arena, const struct p2p_field *fields);

const char *property_signature(const struct property *property);
int property_append(sd_bus_message *message, const struct property *property, const void *object);
bool property_equal(const struct property *property, const void *a, const void *b);

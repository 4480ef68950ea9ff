/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/regression.h"
#include "store/record.h"

#define PATH P2P_RUN "/setback.json"

static const struct p2p_field fields[] = {
	P2P_FIELD("summary", struct p2p_regression, summary),
	P2P_FIELD("lost_device", struct p2p_regression, lost_device),
	{},
};
static const struct p2p_record_format format = { "p2pd-setback", 1, fields };

struct p2p_regression p2p_regression_load(const struct p2p_root *root, struct p2p_arena *arena)
{
	struct p2p_regression regression = {};
	struct p2p_error err;

	if (p2p_record_load(&format, root, PATH, &regression, arena, &err) < 0)
		return (struct p2p_regression){};
	return regression;
}

int p2p_regression_save(const struct p2p_root *root, struct p2p_regression regression,
			struct p2p_error *err)
{
	return p2p_record_save(&format, root, PATH, regression.summary ? &regression : NULL, err);
}

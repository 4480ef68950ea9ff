/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/kinds.h"
#include "base/macro.h"

const struct p2p_finding_kind p2p_finding_kinds[] = {
#define ROW(name, ...) { __VA_ARGS__ },
#include "model/kinds.def"
#undef ROW
};

const struct p2p_finding_kind *p2p_finding_kind_of(const char *code)
{
	static const struct p2p_finding_kind other = { .code = "" };

	for (size_t i = 0; i < P2P_KIND_COUNT; i++)
		if (streq(p2p_finding_kinds[i].code, code))
			return &p2p_finding_kinds[i];
	return &other;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"

static bool version_fits(const struct p2p_versions *range, const char *version)
{
	if (!range->from && !range->before)
		return true;
	return version && (!range->from || p2p_version_compare(version, range->from) >= 0) &&
	       (!range->before || p2p_version_compare(version, range->before) < 0);
}

static bool device_fits(const struct p2p_advisory *advisory, const struct p2p_device *dev)
{
	return p2p_device_in(dev, advisory->ids) &&
	       (!advisory->driver || streq(advisory->driver, dev->driver));
}

static void check_advisory(struct p2p_inspection *in, const struct p2p_advisory *advisory)
{
	const struct p2p_host *host = &in->given.snap->host;

	if (!version_fits(&advisory->version, host->nvidia_version) ||
	    !version_fits(&advisory->kernel, host->kernel))
		return;

	const char *remedy = advisory->source
				     ? TEXT(in, "%s Source: %s", advisory->remedy, advisory->source)
				     : advisory->remedy;
	EACH(pair, in->pairs)
		if (device_fits(advisory, pair->a) && device_fits(advisory, pair->b) &&
		    (!advisory->routes || advisory->routes & 1U << pair->route))
			FINDING(in, .code = advisory->code,
				.severity = advisory->warn ? P2P_WARN : P2P_INFO, .dev = pair->a,
				.peer = pair->b, .summary = advisory->text, .remedy = remedy);
}

void p2p_check_advisory(struct p2p_inspection *in)
{
	EACH(advisory, in->data->advisories)
		check_advisory(in, advisory);
}

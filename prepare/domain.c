/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "domain.h"
#include "work.h"

static int write_type(struct machine *m, const struct p2p_passthrough *job, struct p2p_error *err)
{
	return machine_write_function(m, job->peer, "iommu_group/type", "identity", err);
}

static int write_type_without_siblings(struct machine *m, const struct p2p_passthrough *job,
				       struct p2p_error *err)
{
	EACH(sibling, job->siblings) {
		const struct p2p_device *dev = p2p_snapshot_find_label(m->now.snap, *sibling);

		int r = dev ? machine_remove(m, dev, err) : 0;
		if (r < 0)
			return r;
	}
	return write_type(m, job, err);
}

/* Linux 6.1 changes only a group of one device. The others get its type when they rejoin. */
static int write_type_alone(struct machine *m, const struct p2p_passthrough *job,
			    struct p2p_error *err)
{
	const struct p2p_root *root = &m->engine->root;

	int r = work_save(root, &(struct work){ .sibling_of = job->peer }, err);
	if (r < 0)
		return r;

	int written = write_type_without_siblings(m, job, err);
	r = machine_rescan(m, job->peer, err);
	if (r < 0)
		return r;
	r = work_save(root, NULL, err);
	return r < 0 ? r : written;
}

int domain_set_passthrough(struct machine *m, const struct p2p_passthrough *job,
			   struct p2p_error *err)
{
	int r = write_type(m, job, err);

	if (r == -EINVAL && job->siblings.count)
		r = write_type_alone(m, job, err);
	else if (r == 0)
		r = machine_look(m, err);
	if (r < 0)
		return r;

	const struct p2p_device *peer = p2p_snapshot_find_label(m->now.snap, job->peer);
	if (!peer || peer->fn->iommu != P2P_IOMMU_PASSTHROUGH)
		return p2p_fail(err, -EIO, "the kernel has kept its translation");
	EACH(sibling, job->siblings)
		if (!p2p_snapshot_find_label(m->now.snap, *sibling))
			return p2p_fail(err, -ENODEV, "%s has not come back", *sibling);
	return 0;
}

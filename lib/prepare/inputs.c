/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/inputs.h"
#include "model/modules.h"

#define ADVICE_EARLY_DRIVER                                                                        \
	"A driver came first, likely from the initramfs. For initramfs-tools and dracut, run 'sudo p2pctl fix --prepare' again; else take the driver out of the initramfs. Then reboot."

struct p2p_obstacle p2p_obstacle_of_endpoint(const struct p2p_prepare_inputs *in,
					     const struct p2p_device *dev)
{
	struct p2p_strings modules = {};

	if (p2p_function_is_guest(dev->fn))
		return (struct p2p_obstacle){ p2p_format(in->arena, "%s is a guest's",
							 dev->label) };
	if (dev->external)
		return (struct p2p_obstacle){ p2p_format(in->arena, "%s is an external device",
							 dev->label) };
	if (!dev->fn->driver || in->for_next_boot)
		return (struct p2p_obstacle){};

	/* The hook in the initramfs holds back only these. */
	p2p_card_modules_add(in->arena, dev->fn->vendor, &modules);
	return (struct p2p_obstacle){
		p2p_format(in->arena, "%s has its driver already, %s", dev->label, dev->fn->driver),
		p2p_strings_have(modules, dev->fn->driver) ? ADVICE_EARLY_DRIVER : NULL,
	};
}

struct p2p_obstacle p2p_obstacle_of_modules(const struct p2p_prepare_inputs *in,
					    struct p2p_strings modules)
{
	EACH(module, modules)
		if (!in->for_next_boot && p2p_strings_have(in->loaded_drivers, *module))
			return (struct p2p_obstacle){
				p2p_format(in->arena, "%s is loaded already", *module),
				ADVICE_EARLY_DRIVER,
			};
	return (struct p2p_obstacle){};
}

void p2p_refusals_add(const struct p2p_prepare_inputs *in, struct p2p_prepare_outcomes *refusals,
		      enum p2p_prepare_task task, const char *device, struct p2p_obstacle obstacle)
{
	const struct p2p_prepare_outcome refusal = {
		.task = task,
		.device = p2p_format(in->arena, "%s", device),
		.text = obstacle.text,
		.advice = obstacle.advice,
	};

	P2P_APPEND(in->arena, *refusals, refusal);
}

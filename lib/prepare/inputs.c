/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/inputs.h"
#include "model/modules.h"

#define ADVICE_EARLY_DRIVER                                                                        \
	"A driver came first, likely from the initramfs. For initramfs-tools and dracut, run 'sudo p2pctl fix --prepare' again; else take the driver out of the initramfs. Then reboot."

struct p2p_obstacle p2p_obstacle_of_endpoint(const struct p2p_prepare_inputs *in,
					     const struct p2p_device *dev)
{
	struct p2p_obstacle obstacle = {};

	if (p2p_function_is_guest(dev->fn))
		obstacle.text = p2p_format(in->arena, "%s is a guest's", dev->label);
	else if (dev->external)
		obstacle.text = p2p_format(in->arena, "%s is an external device", dev->label);
	return obstacle;
}

struct p2p_obstacle p2p_obstacle_of_bound_driver(const struct p2p_prepare_inputs *in,
						 const struct p2p_device *dev)
{
	const char *driver = dev->fn->driver;

	if (!driver || in->for_next_boot)
		return (struct p2p_obstacle){};
	return (struct p2p_obstacle){
		p2p_format(in->arena, "%s has its driver already, %s", dev->label, driver),
		p2p_strings_have(p2p_modules_of(in->arena, dev->fn), driver) ? ADVICE_EARLY_DRIVER
									     : NULL,
	};
}

struct p2p_obstacle p2p_obstacle_of_loaded_driver(const struct p2p_prepare_inputs *in,
						  const struct p2p_device *dev)
{
	struct p2p_strings modules = p2p_modules_of(in->arena, dev->fn);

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

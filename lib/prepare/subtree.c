/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/subtree.h"
#include "model/kernel.h"
#include "model/modules.h"
#include "model/tree.h"

#define CLASS_STORAGE 0x01
#define CLASS_USB 0x0c03

static bool is_switch_function(const struct p2p_hardware *hw, const struct p2p_device *dev)
{
	const struct p2p_family *family = dev->parent ? dev->parent->family : NULL;

	return family && (p2p_function_in(dev->fn, family->ids) ||
			  p2p_function_in(dev->fn, hw->switch_functions));
}

static bool is_part_of_a_gpu(const struct p2p_snapshot *snap, const struct p2p_device *dev)
{
	EACH(gpu, snap->devices)
		if (gpu->class == P2P_CLASS_GPU && p2p_device_is_part_of(dev, gpu))
			return true;
	return false;
}

/* Broadcom's switches and disk controllers share a driver. Made to wait, it could cost the boot. */
static const struct p2p_device *find_disks_of_its_driver(const struct p2p_prepare_inputs *in,
							 const struct p2p_device *dev)
{
	if (!is_switch_function(in->hardware, dev) || !p2p_modules_of(in->arena, dev->fn).count)
		return NULL;
	EACH(other, in->snap->devices)
		if (other->fn->vendor == dev->fn->vendor &&
		    other->fn->class_code >> 16 == CLASS_STORAGE &&
		    !is_switch_function(in->hardware, other))
			return other;
	return NULL;
}

/* The kernel ends the firmware's console when it is asked to resize that card, from Linux 6.1 on.
 */
static bool keeps_console(const struct p2p_prepare_inputs *in, const struct p2p_device *dev)
{
	if (!dev->fn->boot_vga)
		return false;
	return !dev->fn->regs.bar[p2p_aperture_of(dev).index].sizes ||
	       p2p_kernel_predates(in->snap->host->kernel, "6.1") != P2P_NO;
}

static const char *describe_obstacle(const struct p2p_prepare_inputs *in,
				     const struct p2p_device *dev)
{
	const struct p2p_device *disks = find_disks_of_its_driver(in, dev);

	if (dev->fn->class_code >> 8 == CLASS_USB)
		return p2p_format(in->arena,
				  "%s is a USB controller, whose driver cannot be made to wait",
				  dev->label);
	if (disks)
		return p2p_format(
			in->arena,
			"the driver of %s cannot be made to wait, since the disks on %s may need it",
			dev->label, disks->label);
	if (keeps_console(in, dev))
		return p2p_format(
			in->arena,
			"the firmware's console would go on writing to the old address of %s",
			dev->label);
	return p2p_obstacle_of_endpoint(in, dev).text;
}

static struct p2p_obstacle obstacle_of_bystander(const struct p2p_prepare_inputs *in,
						 const struct p2p_device *dev)
{
	return (struct p2p_obstacle){
		p2p_format(
			in->arena,
			"%s is below the same root port, and would have to be removed with the cards",
			dev->label),
		p2p_format(
			in->arena,
			"Move %s ('lspci -s %s' names it) to a slot that is not on this switch. Or turn Resizable BAR on in the BIOS.",
			dev->label, dev->label),
	};
}

struct p2p_obstacle p2p_obstacle_of_subtree(const struct p2p_prepare_inputs *in,
					    struct p2p_devices endpoints)
{
	struct p2p_obstacle obstacle = {};

	EACH(dev, endpoints)
		if (!is_part_of_a_gpu(in->snap, *dev) && !is_switch_function(in->hardware, *dev))
			return obstacle_of_bystander(in, *dev);
	EACH(dev, endpoints)
		if (!obstacle.text)
			obstacle.text = describe_obstacle(in, *dev);
	return obstacle;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "check/check.h"

#define RISING_TIME (10 * MINUTE)
#define REMEDY                                                                                     \
	"Errors on a link usually mean a poor connection: reseat the card, its riser and cables, and keep them away from power leads. A lower link speed, set in the BIOS, may hold better."

static void check_device(struct p2p_inspection *in, const struct p2p_device *dev)
{
	uint64_t rose_at = dev->history ? dev->history->correctable_rose_at : 0;
	bool rising = rose_at && in->given.now < rose_at + RISING_TIME;

	if (dev->aer_fatal)
		FINDING(in, .code = "aer.fatal", .severity = P2P_FAIL, .dev = dev, .remedy = REMEDY,
			.summary = TEXT(in,
					"%" PRIu64
					" fatal PCIe error%s in this boot; there should be none",
					dev->aer_fatal, plural(dev->aer_fatal)));
	if (dev->aer_nonfatal)
		FINDING(in, .code = "aer.nonfatal", .severity = P2P_WARN, .dev = dev,
			.remedy = REMEDY,
			.summary = TEXT(
				in,
				"%" PRIu64
				" uncorrectable PCIe error%s in this boot; there should be none",
				dev->aer_nonfatal, plural(dev->aer_nonfatal)));
	if (dev->aer_correctable)
		FINDING(in, .code = "aer.correctable", .severity = rising ? P2P_WARN : P2P_INFO,
			.dev = dev,
			.summary = TEXT(in, "%" PRIu64 " corrected PCIe error%s in this boot%s",
					dev->aer_correctable, plural(dev->aer_correctable),
					rising ? ", and rising" : ""),
			.remedy = rising ? REMEDY
					 : "A few do no harm. p2pd warns if the count rises.");
	if (dev->regs.aer_uncorrectable || dev->regs.aer_correctable)
		FINDING(in, .code = "aer.latched", .dev = dev,
			.summary = TEXT(in,
					"Error status bits are set: uncorrectable %08" PRIx32
					", correctable %08" PRIx32,
					dev->regs.aer_uncorrectable, dev->regs.aer_correctable),
			.remedy =
				"They may date from power-on. They matter only if the kernel logs errors under load.");
}

void p2p_check_aer(struct p2p_inspection *in)
{
	p2p_note_not_in_file(in, "aer.not-in-file", "the kernel's error counts");
	EACH(dev, in->given.snap->devices)
		if ((*dev)->on_path)
			check_device(in, *dev);
}

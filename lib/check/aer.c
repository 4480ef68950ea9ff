/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "check/checks.h"
#include "check/remedy.h"

#define RISING_TIME (10 * MINUTE)

static const struct p2p_remedy reseat = {
	.text = "Errors on a link usually mean a poor connection: reseat the card, its riser and cables, and keep them away from power leads. A lower link speed, set in the BIOS, may hold better.",
	.needs_reboot = true,
};

/* PCIe base specification 7.8.4.2 and 7.8.4.5, by bit. */
static const char *const uncorrectable_names[32] = {
	[4] = "data link protocol error", [5] = "surprise down",       [12] = "poisoned packet",
	[13] = "flow control error",      [14] = "completion timeout", [15] = "completer abort",
	[16] = "unexpected completion",   [17] = "receiver overflow",  [18] = "malformed packet",
	[19] = "end-to-end CRC error",    [21] = "ACS violation",      [22] = "internal error",
	[24] = "blocked AtomicOp",
};
static const char *const correctable_names[32] = {
	[0] = "receiver error",        [6] = "bad packet",      [7] = "bad link packet",
	[8] = "replay count rollover", [12] = "replay timeout", [14] = "corrected internal error",
	[15] = "header log overflow",
};

static const char *name_bits(const struct p2p_inspection *in, uint32_t bits,
			     const char *const *names)
{
	struct p2p_strings words = {};

	for (unsigned bit = 0; bit < 32; bit++)
		if (bits & 1U << bit)
			P2P_APPEND(in->arena, words, names[bit] ?: TEXT(in, "bit %u", bit));
	return p2p_join(in->arena, words, ", ");
}

static void check_latched(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_device *dev)
{
	const struct p2p_registers *regs = &dev->fn->regs;
	struct p2p_strings kinds = {};

	if (regs->aer_uncorrectable)
		P2P_APPEND(in->arena, kinds,
			   TEXT(in, "%s (uncorrectable)",
				name_bits(in, regs->aer_uncorrectable, uncorrectable_names)));
	if (regs->aer_correctable)
		P2P_APPEND(in->arena, kinds,
			   TEXT(in, "%s (corrected)",
				name_bits(in, regs->aer_correctable, correctable_names)));
	if (kinds.count)
		FINDING(out, KIND(AER_LATCHED), .dev = dev,
			.summary = TEXT(in, "Error status bits are set: %s",
					p2p_join(in->arena, kinds, "; ")),
			.remedy.text =
				"They may date from power-on. They matter only if the kernel logs errors under load.");
}

/* The kernel counts the errors that it logs, so the two are not added. */
static void check_uncorrectable(const struct p2p_inspection *in, struct p2p_findings *out,
				const struct p2p_device *dev)
{
	struct p2p_logged logged = p2p_facts_logged(in->snap->facts, dev->address);
	uint64_t fatal = MAX(dev->fn->aer_fatal, logged.aer_fatal);
	uint64_t nonfatal = MAX(dev->fn->aer_nonfatal, logged.aer_nonfatal);

	if (fatal)
		FINDING(out, KIND(AER_FATAL), .dev = dev,
			.severity = p2p_serves_only_nic(in, dev) ? P2P_WARN : P2P_FAIL,
			.reason = "A link on their route has had fatal errors",
			.summary = TEXT(in,
					"%" PRIu64
					" fatal PCIe error%s in this boot; there should be none",
					fatal, plural(fatal)),
			.remedy = reseat);
	if (nonfatal)
		FINDING(out, KIND(AER_NONFATAL), .dev = dev,
			.reason = "A link on their route has had uncorrectable errors",
			.summary = TEXT(
				in,
				"%" PRIu64
				" uncorrectable PCIe error%s in this boot; there should be none",
				nonfatal, plural(nonfatal)),
			.remedy = reseat);
}

static void check_correctable(const struct p2p_inspection *in, struct p2p_findings *out,
			      const struct p2p_device *dev)
{
	if (!dev->fn->aer_correctable)
		return;

	const struct p2p_history *history = p2p_memory_of(in->inputs.memory, dev);
	uint64_t rose_at = history ? history->correctable_rose_at : 0;
	bool rising = rose_at && in->inputs.now < rose_at + RISING_TIME;
	struct p2p_finding finding = FINDING_OF(
		KIND(AER_CORRECTABLE), .dev = dev,
		.summary = TEXT(in, "%" PRIu64 " corrected PCIe error%s in this boot%s",
				dev->fn->aer_correctable, plural(dev->fn->aer_correctable),
				rising ? ", and rising" : ""),
		.reason = "A link on their route keeps correcting errors", .remedy = reseat);

	if (!rising) {
		finding.severity = P2P_INFO;
		finding.effect = P2P_VERDICT_GOOD;
		finding.remedy = (struct p2p_remedy){
			.text = "A few do no harm. p2pd warns if the count rises."
		};
	}
	p2p_findings_add(out, finding);
}

/* Whether the device is on a peer's route is not known, so even a fatal error only warns. */
static void check_unlisted(const struct p2p_inspection *in, struct p2p_findings *out,
			   const struct p2p_logged *logged)
{
	uint32_t count = logged->aer_fatal ?: logged->aer_nonfatal;

	if (count)
		FINDING(out, logged->aer_fatal ? KIND(AER_FATAL) : KIND(AER_NONFATAL),
			.severity = P2P_WARN,
			.unlisted = TEXT(in, "%s", p2p_address_label(logged->address).text),
			.summary = TEXT(in,
					"%" PRIu32
					" %s PCIe error%s in this boot; there should be none",
					count, logged->aer_fatal ? "fatal" : "uncorrectable",
					plural(count)),
			.remedy = reseat);
}

void p2p_check_aer(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (!p2p_source_provides(in, P2P_PROVIDES_ERROR_COUNTS))
		p2p_note_not_in_file(in, out, KIND(AER_NOT_IN_FILE), "the kernel's error counts");
	EACH(logged, in->snap->facts->log)
		if (p2p_logged_is_unlisted(in, logged))
			check_unlisted(in, out, logged);
	EACH(dev, in->snap->devices)
		if (in->peers.on_path[dev->index] || in->on_route[dev->index]) {
			check_uncorrectable(in, out, dev);
			check_correctable(in, out, dev);
			check_latched(in, out, dev);
		}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "unit.h"

struct config {
	uint32_t dwords[1024];
	unsigned size, reads;
};

static bool config_read(void *source, unsigned offset, uint32_t *ret)
{
	struct config *config = source;

	config->reads++;
	*ret = config->dwords[offset / 4];
	return offset < config->size;
}

/* A downstream port whose extended chain runs backwards: 100, f24 (ACS), 148. */
static struct config port(void)
{
	return (struct config){
		.size = 4096,
		.dwords = {
			[0] = 0xc0101000, [1] = 0x00100000, [2] = 0x06040000, [3] = 0x00010000, [0x34 / 4] = 0x68,
			[0x68 / 4] = 0x00620010, [0x100 / 4] = 0xf2410003, [0xf24 / 4] = 0x1481000d,
			[0xf28 / 4] = 0x031d207f, [0x148 / 4] = 0x00010002,
		},
	};
}

static struct p2p_registers decode(struct config *config)
{
	struct p2p_registers regs = {};

	p2p_registers_decode(&regs, P2P_READ_ALL, config_read, config);
	return regs;
}

START_TEST(acs_is_found_by_walking_the_chain)
{
	struct config config = port();
	struct p2p_registers regs = decode(&config);

	ck_assert_int_eq(regs.type, P2P_TYPE_DOWNSTREAM);
	ck_assert_uint_eq(regs.acs_offset, 0xf24);
	ck_assert_uint_eq(regs.acs_supported, 0x7f);
	ck_assert_uint_eq(regs.acs_control, 0x031d);
}
END_TEST

START_TEST(the_first_of_two_is_the_one_that_the_kernel_uses)
{
	struct config config = port();

	config.dwords[0x148 / 4] = 0x0001000d;
	ck_assert_uint_eq(decode(&config).acs_offset, 0xf24);
}
END_TEST

START_TEST(acs_alone_takes_ten_reads)
{
	struct config config = port();
	struct p2p_registers regs = {};

	p2p_registers_decode(&regs, P2P_READ_ACS, config_read, &config);
	ck_assert_uint_eq(config.reads, 10);
	ck_assert_uint_eq(regs.acs_control, 0x031d);
	ck_assert_int_eq(regs.type, P2P_TYPE_DOWNSTREAM);
	ck_assert_int_eq(regs.rebar, P2P_UNKNOWN);
}
END_TEST

START_TEST(a_header_outside_the_chain_is_not_acs)
{
	struct config config = port();

	config.dwords[0x100 / 4] = 0x14810003;
	ck_assert_int_eq(decode(&config).acs, P2P_NO);
}
END_TEST

START_TEST(loops_and_low_pointers_end_the_walk)
{
	struct config config = port();

	config.dwords[0x100 / 4] = 0x10010003;
	ck_assert_int_eq(decode(&config).acs, P2P_NO);
	config.dwords[0x100 / 4] = 0x04010003;
	config.dwords[0x40 / 4] = 0x0001000d;
	ck_assert_int_eq(decode(&config).acs, P2P_NO);
}
END_TEST

START_TEST(what_is_unread_is_unknown)
{
	const unsigned sizes[] = { 0, 64, 256, 0xf28 };
	struct config config = port();

	for (size_t i = 0; i < ELEMENTS(sizes); i++) {
		config.size = sizes[i];
		ck_assert_int_eq(decode(&config).acs, P2P_UNKNOWN);
	}
	config = port();
	config.dwords[0xf28 / 4] = UINT32_MAX;
	ck_assert_int_eq(decode(&config).acs, P2P_UNKNOWN);
	config.dwords[0] = 0xffff0001;
	ck_assert(decode(&config).gone);
	config.dwords[0] = UINT32_MAX;
	ck_assert(decode(&config).gone);
}
END_TEST

START_TEST(some_intel_root_ports_keep_control_at_8)
{
	struct config config = port();

	config.dwords[0] = 0xa1108086;
	config.dwords[0x68 / 4] = 0x00420010;
	config.dwords[0xf2c / 4] = 0x000d;
	ck_assert_uint_eq(decode(&config).acs_control, 0x000d);
}
END_TEST

START_TEST(a_rebar_entry_names_its_bar)
{
	struct config config = port();

	config.dwords[0x148 / 4] = 0x00010015;
	config.dwords[0x14c / 4] = 0x000ff000; /* 256M to 32G */
	config.dwords[0x150 / 4] = 8 << 8 | 2 << 5 | 2;
	config.dwords[0x154 / 4] = 0x00001fe0; /* 2M to 256M */
	config.dwords[0x158 / 4] = 1 << 8 | 0;

	struct p2p_registers regs = decode(&config);
	ck_assert_uint_eq(regs.bar[2].bytes, 256 * MIB);
	ck_assert_uint_eq(regs.bar[2].max_bytes, 32 * GIB);
	ck_assert_uint_eq(regs.bar[0].bytes, 2 * MIB);
}
END_TEST

ADD_TESTS(registers, the_first_of_two_is_the_one_that_the_kernel_uses, acs_alone_takes_ten_reads,
	  acs_is_found_by_walking_the_chain, a_header_outside_the_chain_is_not_acs,
	  loops_and_low_pointers_end_the_walk, what_is_unread_is_unknown,
	  some_intel_root_ports_keep_control_at_8, a_rebar_entry_names_its_bar)

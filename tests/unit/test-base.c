/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <locale.h>

#include "base/encoding.h"
#include "model/link.h"
#include "unit.h"

START_TEST(sizes_are_binary_in_every_spelling)
{
	const char *good[] = { "32G", "32GB", "32 GiB", "32g", "32768M", "0.03125T" };
	const char *bad[] = { "", "G", "-1G", "32X", "32G B", "99999999999999999999", "20000000T" };
	uint64_t bytes;

	for (size_t i = 0; i < ELEMENTS(good); i++)
		ck_assert_msg(p2p_parse_size(good[i], &bytes) && bytes == 32 * GIB, "%s", good[i]);
	for (size_t i = 0; i < ELEMENTS(bad); i++)
		ck_assert_msg(!p2p_parse_size(bad[i], &bytes), "%s", bad[i]);
}
END_TEST

START_TEST(addresses)
{
	const char *bad[] = { "41:00", "41:20.0", "41:00.8", "100:00.0", "0:41:00.0x", ":41:00.0" };
	p2p_address address;

	ck_assert(p2p_address_parse("C1:1F.7", &address));
	ck_assert(streq(p2p_address_label(address).text, "0000:c1:1f.7"));
	ck_assert(p2p_address_parse("10000:e1:00.0", &address));
	ck_assert(streq(p2p_address_label(address).text, "10000:e1:00.0"));
	for (size_t i = 0; i < ELEMENTS(bad); i++)
		ck_assert_msg(!p2p_address_parse(bad[i], &address), "%s", bad[i]);
}
END_TEST

START_TEST(versions_compare_by_number)
{
	ck_assert_int_lt(p2p_version_compare("6.1.0-59-amd64", "6.12"), 0);
	ck_assert_int_gt(p2p_version_compare("6.12.122+deb12", "6.12.23"), 0);
	ck_assert_int_eq(p2p_version_compare("6.12.0-rc1", "6.12"), 0);
}
END_TEST

START_TEST(escaping_keeps_text_and_defuses_the_rest)
{
	char out[64];

	p2p_text_escape(out, sizeof(out), "é\x1b[2J\n\xff\xc2\x9b");
	ck_assert_str_eq(out, "é\\x1b[2J\\x0a\\xff\\xc2\\x9b");
	ck_assert_uint_eq(p2p_text_escape(out, 3, "aéb"), 4);
	ck_assert_str_eq(out, "a");
}
END_TEST

START_TEST(wide_characters_take_two_columns)
{
	size_t width;

	ck_assert_uint_eq(p2p_text_width("a日本"), 3); /* in the C locale */
	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	ck_assert_uint_eq(p2p_text_width("a日本"), 5);
	ck_assert_uint_eq(p2p_text_width("e\u0301"), 1);
	ck_assert_uint_eq(p2p_text_fit("a日本", 4, &width), strlen("a日"));
	ck_assert_uint_eq(width, 3);
	setlocale(LC_CTYPE, "C");
}
END_TEST

static void assert_decodes(const char *bytes, size_t size, const char *expected)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = { calloc(1, size + 1), size };
	struct p2p_error err;

	ck_assert_ptr_nonnull(text.data);
	memcpy(text.data, bytes, size);
	ck_assert_int_eq(p2p_text_decode(&text, &err), expected ? 0 : -EINVAL);
	if (!expected)
		return;
	ck_assert_str_eq(text.data, expected);
	ck_assert_uint_eq(text.size, strlen(expected));
}

#define ASSERT_DECODES(bytes, expected) assert_decodes(bytes, sizeof(bytes) - 1, expected)

START_TEST(a_byte_order_mark_declares_the_encoding)
{
	ASSERT_DECODES("\xff\xfex\0\xe9\0", "xé");
	ASSERT_DECODES("\xfe\xff\xd8\x3d\xde\x00", "\U0001f600");
	ASSERT_DECODES("\xff\xfex\0\xff\xfey\0", "xy");
	ASSERT_DECODES("\xef\xbb\xbfé\xc2\xa0x\xe2\x80\x8b\xe9", "é x\xe9");
	ASSERT_DECODES("\xff\xfe\x00\xd8x\0", NULL); /* a lone surrogate */
	ASSERT_DECODES("\xff\xfex\0y", NULL);
}
END_TEST

START_TEST(a_long_list_keeps_its_items_and_is_seldom_copied)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	LIST(size_t) list = {};
	size_t copied = 0;

	for (size_t i = 0; i < 30000; i++) {
		const size_t *before = list.items;

		P2P_APPEND(&arena, list, i);
		copied += list.items != before ? i : 0;
	}
	EACH(item, list)
		ck_assert(*item == (size_t)(item - list.items));
	ck_assert_uint_eq(list.count, 30000);
	ck_assert_uint_eq(copied, 1023 + 4096);
}
END_TEST

START_TEST(link_speeds_at_x16)
{
	const unsigned expected[] = { 0, 4000, 8000, 15754, 31508, 63015, 121000, 0 };

	for (unsigned speed = 0; speed < ELEMENTS(expected); speed++)
		ck_assert_uint_eq(p2p_link_mb_per_s(speed, 16), expected[speed]);
}
END_TEST

ADD_TESTS(base, sizes_are_binary_in_every_spelling, addresses, versions_compare_by_number,
	  escaping_keeps_text_and_defuses_the_rest, wide_characters_take_two_columns,
	  a_byte_order_mark_declares_the_encoding, a_long_list_keeps_its_items_and_is_seldom_copied,
	  link_speeds_at_x16)

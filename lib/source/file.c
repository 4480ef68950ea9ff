/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "source/capture.h"
#include "source/file.h"
#include "source/lspci.h"

#define too_large(err) p2p_fail(err, -EFBIG, "larger than the limit of 256 MiB, unpacked")

DEFINE_AUTO(gzFile, gzclose)

/* zlib passes a file that is not gzipped through as it is. */
static int unpack(gzFile file, struct p2p_buffer *text, struct p2p_error *err)
{
	size_t capacity = 0;
	int length, code;

	gzbuffer(file, 1 << 17);
	do {
		if (text->size == capacity) {
			capacity = MIN(MAX(4 * capacity, 2 * MIB), P2P_FILE_MAX_BYTES + 1);

			char *grown = realloc(text->data, capacity + 1);
			if (!grown)
				return p2p_fail_memory(err);
			text->data = grown;
		}
		length = gzread(file, text->data + text->size, (unsigned)(capacity - text->size));
		text->size += (size_t)MAX(length, 0);
		if (text->size > P2P_FILE_MAX_BYTES)
			return too_large(err);
	} while (length > 0);
	text->data[text->size] = '\0';

	int cause = errno;
	gzerror(file, &code);
	if (code == Z_ERRNO)
		return p2p_fail(err, -cause, "%s", strerror(cause));
	if (code != Z_OK && code != Z_BUF_ERROR)
		return p2p_fail(err, -EINVAL, "the gzip data is damaged");
	return code == Z_BUF_ERROR;
}

/* Removes what terminals, forums and mail add: colours, quoting, odd spaces and line ends. */
static void clean(struct p2p_buffer *text)
{
	char *out = text->data;
	bool line_start = true;

	for (const char *in = text->data, *end = in + text->size; in < end;) {
		char byte = *in++;

		if (byte == '\x1b' && (*in == '[' || *in == '(')) {
			in += 1 + strspn(in + 1, "0123456789;?");
			in += in < end;
			continue;
		}
		if (byte == '\xc2' && *in == '\xa0') {
			byte = ' ';
			in++;
		} else if (byte == '\r' || byte == '\0') {
			in += strspn(in, "\r");
			in += *in == '\n';
			byte = '\n';
		}
		if (line_start && (byte == ' ' || byte == '\t' || byte == '>' || byte == '`'))
			continue;
		line_start = byte == '\n';
		*out++ = byte;
	}
	*out = '\0';
	text->size = (size_t)(out - text->data);
}

int p2p_file_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		   struct p2p_snapshot **ret, struct p2p_error *err)
{
	AUTO(p2p_snapshot_freep) struct p2p_snapshot *snap = p2p_snapshot_new();

	if (!snap || p2p_text_decode(text) < 0)
		return p2p_fail_memory(err);
	snap->from_file = true;
	clean(text);

	const char *capture = p2p_capture_find(text->data);
	int r = capture ? p2p_capture_parse(capture, hw, snap, err)
			: p2p_lspci_parse(text, hw, snap, err);
	if (snap->arena.failed)
		return p2p_fail_memory(err);
	if (r == 0)
		*ret = STEAL(snap);
	return r;
}

int p2p_file_unpack(const char *path, struct p2p_buffer *ret, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	int fd = streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (fd < 0)
		return p2p_fail(err, -errno, "%m");

	AUTO(gzclosep) gzFile file = gzdopen(fd, "r");
	if (!file) {
		close(fd);
		return p2p_fail_memory(err);
	}
	if (fstat(fd, &st) == 0 && st.st_size > (off_t)P2P_FILE_MAX_BYTES)
		return too_large(err);

	int r = unpack(file, &text, err);
	if (r >= 0)
		*ret = (struct p2p_buffer){ STEAL(text.data), text.size };
	return r;
}

int p2p_file_read(const char *path, const struct p2p_hardware *hw, struct p2p_snapshot **ret,
		  struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error cause;
	int cut = p2p_file_unpack(path, &text, &cause);
	int r = cut < 0 ? cut : p2p_file_parse(&text, hw, ret, &cause);

	if (r < 0)
		return p2p_fail(err, r, "%s: %.800s", streq(path, "-") ? "standard input" : path,
				cause.text);
	if (cut)
		(*ret)->incomplete = "the gzip data is cut off";
	return 0;
}

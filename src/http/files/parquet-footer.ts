import { open } from "node:fs/promises";

/** A Parquet file ends with its footer's length, in four bytes, and `PAR1`. */
const TRAILER_BYTES = 8;
/** In Thrift's compact protocol: a list, its field id 5 in full (zigzag), and its header: one struct. */
const KEY_VALUE_LIST = [0x09, 0x0a, 0x1c];
/** The next field, which holds text. */
const TEXT_FIELD = 0x18;
const STOP = 0x00;

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)];
}

function textField(text: string): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([Buffer.from([TEXT_FIELD, ...varint(bytes.length)]), bytes]);
}

/**
 * Sets the key-value metadata of a Parquet file, without touching its rows. The engine can only write metadata that
 * is known beforehand, which a checksum of the rows is not. Thrift takes fields in any order, so the entry goes at the
 * end of the footer, in place of the byte that closes it.
 */
export async function setMetadata(path: string, key: string, value: string): Promise<void> {
  const file = await open(path, "r+");
  try {
    const { size } = await file.stat();
    const trailer = Buffer.alloc(TRAILER_BYTES);
    await file.read(trailer, 0, TRAILER_BYTES, size - TRAILER_BYTES);
    const entry = Buffer.concat([Buffer.from(KEY_VALUE_LIST), textField(key), textField(value), Buffer.from([STOP])]);
    trailer.writeUInt32LE(trailer.readUInt32LE() + entry.length);
    await file.writev([entry, Buffer.from([STOP]), trailer], size - TRAILER_BYTES - 1);
  } finally {
    await file.close();
  }
}

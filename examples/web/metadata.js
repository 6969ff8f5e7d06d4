// onnxruntime-web does not pass on a model's metadata, so this reads it from the file, which is a protocol buffer.

const METADATA_FIELD = 14;
const NUMBER = 0; // A field of any other wire type in a model is a length, followed by that many bytes.

/** The metadata of an ONNX file, as an object of strings. */
export function readMetadata(bytes) {
  const decoder = new TextDecoder();
  const entries = fields(bytes).filter(({ number }) => number === METADATA_FIELD);
  return Object.fromEntries(entries.map((entry) => fields(entry.bytes).map((text) => decoder.decode(text.bytes))));
}

function fields(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let unit = 1; ; unit *= 128) {
      const byte = bytes[at++];
      value += (byte & 127) * unit;
      if (!(byte & 128)) return value;
    }
  };
  const found = [];
  while (at < bytes.length) {
    const [tag, length] = [varint(), varint()];
    if (tag % 8 !== NUMBER) found.push({ number: tag >> 3, bytes: bytes.subarray(at, (at += length)) });
  }
  return found;
}

// Unpacks what packing.py packed.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  int16: Int16Array,
  float64: Float64Array,
};

async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Arrays are stored as all first bytes, then all second bytes and so on, which compresses better.
function interleave(planes, Type) {
  const width = Type.BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < count; i++) bytes[i * width + plane] = planes[plane * count + i];
  }
  return new Type(bytes.buffer);
}

async function unpack({ packed, type }) {
  const bytes = await inflate(packed);
  return type === "json" ? JSON.parse(new TextDecoder().decode(bytes)) : interleave(bytes, ARRAY_TYPES[type]);
}

export async function loadData(text) {
  const pending = [];
  const data = JSON.parse(text, function (key, value) {
    if (typeof value?.packed === "string") pending.push(unpack(value).then((array) => (this[key] = array)));
    return value;
  });
  await Promise.all(pending);
  return data;
}

// x and y of each cell in turn, scaled so that -1 to 1 is the panel's first view.
export function positionsOf(seed) {
  if (!seed.positions) {
    const table = Float32Array.from({ length: 65536 }, (_, code) => Math.sinh((code - 32768) * seed.step));
    seed.positions = new Float32Array(seed.codes.length);
    for (let i = 0; i < seed.codes.length; i++) seed.positions[i] = table[seed.codes[i] + 32768];
  }
  return seed.positions;
}

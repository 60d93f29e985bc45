// Unpacks what packing.py packed.

const ARRAY_TYPES = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float64: Float64Array };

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
  if (width === 1) return planes;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < count; i++) bytes[i * width + plane] = planes[plane * count + i];
  }
  return new Type(bytes.buffer);
}

// Zigzag codes 0, 1, 2, 3, ... stand for the differences 0, -1, 1, -2, ...
function addUp(zigzag) {
  const numbers = new Int32Array(zigzag.length);
  let sum = 0;
  for (let i = 0; i < zigzag.length; i++) numbers[i] = sum += (zigzag[i] >>> 1) ^ -(zigzag[i] & 1);
  return numbers;
}

async function unpack({ packed, type, differences }) {
  const bytes = await inflate(packed);
  if (type === "json") return JSON.parse(new TextDecoder().decode(bytes));
  const array = interleave(bytes, ARRAY_TYPES[type]);
  return differences ? addUp(array) : array;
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
export function positionsOf(picture) {
  if (!picture.positions) {
    const { codes, step } = picture;
    const count = codes.length / 2;
    const table = new Float32Array(65536);
    for (let code = 0; code < table.length; code++) table[code] = Math.sinh((code - 32768) * step);
    picture.positions = new Float32Array(codes.length);
    for (let cell = 0; cell < count; cell++) {
      picture.positions[2 * cell] = table[codes[cell] + 32768];
      picture.positions[2 * cell + 1] = table[codes[count + cell] + 32768];
    }
  }
  return picture.positions;
}

// The order of drawing, so that no group lies on top because of its place in the file. The same every time.
export function shuffledCells(count) {
  const order = new Int32Array(count);
  let random = 1;
  for (let cell = 0; cell < count; cell++) {
    random = (Math.imul(random, 1664525) + 1013904223) >>> 0; // Numerical Recipes' linear congruential generator
    const other = Math.floor((random / 2 ** 32) * (cell + 1));
    order[cell] = order[other];
    order[other] = cell;
  }
  return order;
}

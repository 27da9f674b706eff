// Unpacks and draws a case's pictures. They come as pieces: its whole box, or some planes of it.

const PALETTE = data.palette.map((hex) => hex && rgbOf(hex));

async function unpacked(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// packed_values() in pipeline/results/pictures.cpp describes the code.
async function imageValues({ low, step, packed }) {
  const bytes = await unpacked(packed);
  const values = new Float32Array(bytes.length / 2);
  for (let at = 0, steps = 0; at < values.length; ++at) {
    const folded = bytes[at] | (bytes[values.length + at] << 8);
    steps = (steps + ((folded >> 1) ^ -(folded & 1))) & 0xffff;
    values[at] = steps === 0 ? NaN : low + (steps - 1) * step;
  }
  return values;
}

// A map has a shade from 1 to 255 for each labelled voxel.
async function mapValues(packed, [low, high], labels) {
  const shades = await unpacked(packed);
  let next = 0;
  return new Float32Array(labels.length).map((_, at) => {
    const shade = labels[at] ? shades[next++] : 0;
    return shade === 0 ? NaN : low + ((shade - 1) / 254) * (high - low);
  });
}

const isPet = (channel) => /suv|bq/i.test(data.units[channel]) || /(^|[^a-z])(pet|suv)/i.test(channelNames[channel]);

class Volume {
  static async of(entry) {
    const volume = new Volume(entry);
    volume.pieces = await Promise.all(entry.pictures.pieces.map(async (piece) => ({
      ...piece, labels: await unpacked(piece.labels), images: await Promise.all(piece.images.map(imageValues)),
    })));
    return volume;
  }

  constructor({ pictures }) {
    Object.assign(this, pictures);
    this.mm = this.spacing.map((own, axis) => own * this.step[axis]);
    const directions = range(3).map((axis) => range(3).map((part) => this.direction[3 * part + axis]));
    // Which of the patient's axes each is nearest to.
    this.anatomy = directions.map((direction) => least(range(3), (part) => -Math.abs(direction[part])));
    // Radiological convention: the patient's left to the right, and posterior or inferior below.
    this.flips = this.anatomy.map((part, axis) => directions[axis][part] * (part === 2 ? -1 : 1) < 0);
    this.planes = [this.through, ...[2, 1, 0].filter((axis) => axis !== this.through && this.size[this.through] > 1)];
    this.layers = this.windows.map(([low, high], channel) => ({
      channel, title: channelTitle(channel), unit: data.units[channel], valuesIn: (piece) => piece.images[channel],
      ramp: isPet(channel) ? HOT : channelKeys[channel]?.kinetic ? RAMP : GRAY, window: [isPet(channel) ? Math.max(Math.min(0, high - 1e-6), low) : low, high],
    }));
  }

  async mapLayer(map) {
    const { name, window } = this.maps[map];
    const values = await Promise.all(this.pieces.map((piece) => mapValues(piece.maps[map], window, piece.labels)));
    return { title: spaced(name), ramp: RAMP, window, valuesIn: (piece) => values[this.pieces.indexOf(piece)] };
  }

  planeName(axis) {
    return this.placed ? ["Sagittal", "Coronal", "Axial"][this.anatomy[axis]] : "Slice";
  }

  // The axes that run across and down.
  sidesOf(axis) {
    return range(3).filter((own) => own !== axis).sort((a, b) => this.anatomy[a] - this.anatomy[b]);
  }

  piecesFor(axis) {
    return this.pieces.filter((piece) => this.sidesOf(axis).every((side) => piece.size[side] === this.size[side]));
  }

  placesAlong(axis) {
    return [...new Set(this.piecesFor(axis).flatMap((piece) => range(piece.size[axis]).map((at) => piece.start[axis] + at)))].sort((a, b) => a - b);
  }

  // `index(x, y)` finds a pixel, as it is shown, in the piece, and `voxel(x, y)` in the box.
  plane(axis, place) {
    const piece = this.piecesFor(axis).find(({ start, size }) => place >= start[axis] && place < start[axis] + size[axis]);
    const [across, down] = this.sidesOf(axis);
    const strides = [1, piece.size[0], piece.size[0] * piece.size[1]];
    const shown = (side, at) => (this.flips[side] ? this.size[side] - 1 - at : at);
    return {
      axis, place, piece, across, down, width: this.size[across], height: this.size[down],
      index: (x, y) => (place - piece.start[axis]) * strides[axis] + shown(across, x) * strides[across] + shown(down, y) * strides[down],
      voxel: (x, y) => Object.assign([], { [axis]: place, [across]: shown(across, x), [down]: shown(down, y) }),
      pixel: (voxel) => [shown(across, voxel[across]), shown(down, voxel[down])],
    };
  }
}

function planePixels({ piece, width, height, index }, layer, opacity, only) {
  const [values, [low, high]] = [layer.valuesIn(piece), layer.window];
  const pixels = new ImageData(width, height);
  for (let y = 0, pixel = 0; y < height; ++y) {
    for (let x = 0; x < width; ++x, pixel += 4) {
      const at = index(x, y);
      const under = layer.ramp[Math.min(Math.max(Math.round((255 * (values[at] - low)) / (high - low)), 0), 255)] ?? GRAY[0];
      const over = ((only ?? piece.labels[at]) === piece.labels[at] && PALETTE[piece.labels[at]]) || under;
      for (let part = 0; part < 3; ++part) pixels.data[pixel + part] = under[part] + opacity * (over[part] - under[part]);
      pixels.data[pixel + 3] = 255;
    }
  }
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

// Each label's border, just inside it, so that two which meet both show.
function drawOutlines(context, { piece, width, height, index }, [left, top, across, down], colorOf) {
  const at = (x, y) => (x >= 0 && y >= 0 && x < width && y < height ? colorOf(piece.labels[index(x, y)]) : null);
  const thickness = Math.min(1.2, across, down);
  for (let y = 0; y < height; ++y) {
    for (let x = 0; x < width; ++x) {
      const own = at(x, y);
      if (!own) continue;
      const side = (dx, dy, ...box) => {
        if (at(x + dx, y + dy) === own) return;
        context.fillStyle = own;
        context.fillRect(left + x * across + box[0], top + y * down + box[1], box[2], box[3]);
      };
      side(-1, 0, 0, 0, thickness, down);
      side(1, 0, across - thickness, 0, thickness, down);
      side(0, -1, 0, 0, across, thickness);
      side(0, 1, 0, down - thickness, across, thickness);
    }
  }
}

function canvasContext(canvas, width, height, scale = PRINT_SCALE) {
  Object.assign(canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
  canvas.style.width = `${width}px`;
  const context = canvas.getContext("2d");
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(scale, scale);
  return Object.assign(context, { font: "11px sans-serif", textBaseline: "middle", lineJoin: "round" });
}

function write(context, text, x, y, textAlign = "center") {
  Object.assign(context, { textAlign, fillStyle: "white", strokeStyle: "black", lineWidth: 2.5 });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

// Fits a plane into a frame, with pixels that are square in the patient. Returns its corner and a pixel's sides.
// `opacity` fills all labels or `only` one, and `colorOf(label)` outlines them.
function drawPlane(context, volume, plane, layer, [x, y, width, height], { opacity = 0, only, colorOf }) {
  const mm = [volume.mm[plane.across], volume.mm[plane.down]];
  const perMm = Math.min(width / plane.width / mm[0], height / plane.height / mm[1]);
  const [across, down] = mm.map((side) => side * perMm);
  const place = [x + (width - across * plane.width) / 2, y + (height - down * plane.height) / 2, across, down];
  context.imageSmoothingEnabled = across < 0.4;
  context.drawImage(planePixels(plane, layer, opacity, only), place[0], place[1], across * plane.width, down * plane.height);
  if (colorOf) drawOutlines(context, plane, place, colorOf);
  return place;
}

function drawBearings(context, volume, plane, [x, y, width, height], perMm) {
  if (!volume.placed) return;
  const [across, down] = [plane.across, plane.down].map((axis) => ["RL", "AP", "SI"][volume.anatomy[axis]]);
  write(context, across[0], x + 8, y + height / 2);
  write(context, across[1], x + width - 8, y + height / 2);
  write(context, down[0], x + width / 2, y + 9);
  write(context, down[1], x + width / 2, y + height - 8);
  const length = 10 ** Math.floor(Math.log10(width / 3 / perMm));
  write(context, `${short(length)} mm`, x + 6, y + height - 17, "left");
  context.fillRect(x + 6, y + height - 8, length * perMm, 2);
}


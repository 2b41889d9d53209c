// From the light on the chip to an 8-bit picture: `camera_exposure.py` and `camera_chip.py`.

const METERED: i32 = $camera_exposure.METERED;
const OWN_SAMPLES: i32 = (METERED * METERED + GROUP_SIZE - 1) / GROUP_SIZE;  // of each thread

var<workgroup> counts: array<atomic<i32>, 32>;

// Samples this face's pixels, and reads the meter from those of all faces so far.
@compute @workgroup_size(GROUP_SIZE)
fn meter(@builtin(local_invocation_index) local_index: u32) {
    let thread = i32(local_index);
    let spacing = (shot_size() + METERED - 1) / METERED;
    var samples: array<f32, OWN_SAMPLES>;
    var lit = 0;
    for (var own = 0; own < OWN_SAMPLES; own++) {
        let index = own * GROUP_SIZE + thread;
        let pixel = spacing * vec2i(index % METERED, index / METERED);
        if all(pixel < shot_size()) {
            let face = face_of(pixel);
            if face == face_number() {
                totals[SAMPLES + index] = smoothed[face_index(shot_channels() / 2, vec2i(round(source_of(pixel))))];
            }
            samples[own] = select(0.0, totals[SAMPLES + index], face >= 0 && face <= face_number());
            lit += i32(samples[own] > 0.0);
        }
    }
    if thread < 32 {
        atomicStore(&counts[thread], 0);  // some drivers do not clear a workgroup's memory
    }
    workgroupBarrier();
    atomicAdd(&counts[31], lit);
    workgroupBarrier();
    lit = atomicLoad(&counts[31]);
    // Positive floats are in the order of their bits, so the percentile is found a bit at a time.
    var bits = 0u;
    for (var bit = 30; bit >= 0; bit--) {
        let tried = bits | (1u << u32(bit));
        var darker = 0;
        for (var own = 0; own < OWN_SAMPLES; own++) {
            darker += i32(samples[own] > 0.0 && bitcast<u32>(samples[own]) < tried);
        }
        atomicAdd(&counts[bit], darker);
        workgroupBarrier();
        bits = select(bits, tried, atomicLoad(&counts[bit]) <= lit * $camera_exposure.BRIGHT_PERCENTILE / 100);
    }
    let bright = select(1.0, bitcast<f32>(bits), lit > 0);
    var total = 0.0;
    for (var own = 0; own < OWN_SAMPLES; own++) {
        total += clamp(samples[own], 0.0, bright);
    }
    total = workgroup_sum(thread, total);
    if thread == 0 {
        totals[READING] = $camera_exposure.DARKEST;
        if lit > 0 {
            let wanted = min($camera_exposure.MEAN_FILL * f32(lit) / total, $camera_exposure.BRIGHT_FILL / bright);
            totals[READING] = min(wanted, $camera_exposure.DARKEST);
        }
    }
}

fn blurred(channel: i32, pixel: vec2i) -> f32 {
    let weights = vec3f($camera_chip.BLUR, 1.0 - 2.0 * $camera_chip.BLUR, $camera_chip.BLUR);
    var total = 0.0;
    for (var j = 0; j < 3; j++) {
        for (var i = 0; i < 3; i++) {
            let beside = clamp(pixel + vec2i(i, j) - 1, vec2i(0), shot_size() - 1);
            total += weights[i] * weights[j] * chip_light(chip_index(channel, beside));
        }
    }
    return total;
}

// A standard normal number: the very one that the processor's chip would take.
fn noise_at(channel: i32, pixel: vec2i) -> f32 {
    let row = u32(chip_index(channel, vec2i(0, pixel.y)));
    let half = u32($camera_chip.NORMALS / 2);
    let one = scramble(scramble(row) ^ u32(chip_key())) & (half - 1u);
    let other = half + (scramble(scramble(row + 1u) ^ u32(chip_key())) & (half - 1u));
    return tables[i32(one) + pixel.x] + tables[i32(other) + pixel.x];
}

fn respond(fill: f32) -> u32 {
    if chip_linear() != 0 {
        return u32(fill * 255.0 + 0.5);
    }
    let curve = sqrt(fill * (1.0 + $camera_chip.SHOULDER) / (1.0 + $camera_chip.SHOULDER * fill) + $camera_chip.TOE);
    return min(u32((curve - sqrt($camera_chip.TOE)) * $camera_chip.SCALE + 0.5), 255u);
}

// Each thread makes four bytes of the picture, which follows the depth in `outputs`.
@compute @workgroup_size(GROUP_SIZE)
fn develop(@builtin(global_invocation_id) invocation: vec3u) {
    let pixels = shot_size().x * shot_size().y;
    let first = 4 * i32(invocation.x);
    let count = min(pixels * shot_channels() - first, 4);
    if count <= 0 {
        return;
    }
    let wanted = select(0.0, rule_seconds() * totals[READING], rule_seconds() > 0.0);
    let time = min(max(wanted / rule_least_gain(), rule_shortest()), rule_longest());
    let electron = min(max(wanted / time, rule_least_gain()), rule_most_gain()) / chip_full_well();
    var word = 0u;
    for (var byte = 0; byte < count; byte++) {
        let channel = (first + byte) % shot_channels();
        let index = (first + byte) / shot_channels();
        let pixel = vec2i(index % shot_size().x, index / shot_size().x);
        var fill = blurred(channel, pixel) * time * chip_electron_rate() * electron;
        if chip_noisy() != 0 {
            let read = chip_read_noise() * electron;
            fill += noise_at(channel, pixel) * sqrt(clamp(fill, 1e-9, 2.0) * electron + read * read);
        }
        word |= respond(saturate(fill)) << u32(8 * byte);
    }
    outputs[pixels + i32(invocation.x)] = word;
}

// From a face's light to the light on the chip: `sky.py`, `camera_lens.py` and `camera_optics.py`.

@group(1) @binding(0) var<storage, read> tables: array<f32>;

// Places in `totals`.
const READING: i32 = 0;
const SUN_SHARE: i32 = 1;
const MEANS: i32 = 2;
const SAMPLES: i32 = 8;

var<workgroup> partial_sums: array<f32, GROUP_SIZE>;

// The sum over a workgroup, which is the same in every run.
fn workgroup_sum(thread: i32, value: f32) -> f32 {
    partial_sums[thread] = value;
    for (var half = GROUP_SIZE / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if thread < half {
            partial_sums[thread] += partial_sums[thread + half];
        }
    }
    workgroupBarrier();
    return partial_sums[0];
}

fn face_index(channel: i32, pixel: vec2i) -> i32 {
    return (channel * face_size().y + pixel.y) * face_stride() + pixel.x;
}

fn face_inv_depth(pixel: vec2i) -> f32 {
    return bitcast<f32>(hits[pixel.y * face_pitch() + pixel.x].x);
}

fn chip_index(channel: i32, pixel: vec2i) -> i32 {
    return (channel * shot_size().y + pixel.y) * shot_stride() + pixel.x;
}

// Without distortion the chip's light is the face's own.
fn chip_light(at: i32) -> f32 {
    if table_source() > 0 {
        return bent[at];
    }
    return smoothed[at];
}

fn set_chip_light(at: i32, light: f32) {
    if table_source() > 0 {
        bent[at] = light;
    } else {
        smoothed[at] = light;
    }
}

// The number of the face that a pixel of the chip sees, or −1 beyond a fisheye's rim.
fn face_of(pixel: vec2i) -> i32 {
    return select(0, i32(tables[table_faces() + chip_index(0, pixel)]), table_faces() > 0);
}

// Where in its face that is.
fn source_of(pixel: vec2i) -> vec2f {
    if table_source() > 0 {
        return vec2f(tables[table_source() + chip_index(0, pixel)], tables[table_source() + chip_index(1, pixel)]);
    }
    return vec2f(pixel);
}

@compute @workgroup_size(GROUP_SIZE)
fn mark_sky(@builtin(global_invocation_id) invocation: vec3u) {
    let k = i32(invocation.x);
    if k < shot_sky_marks().y && face_inv_depth(sky_pixel(k)) <= 0.0 {
        for (var channel = 0; channel < shot_channels(); channel++) {
            let at = face_index(channel, sky_pixel(k));
            smoothed[at] = smoothed[at] * sky_kept(k) + sky_added(k)[channel];
        }
    }
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn bend_light(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    let face = face_of(pixel);
    if pixel.y >= shot_size().y || (face >= 0 && face != face_number()) {
        return;
    }
    let source = source_of(pixel);
    for (var channel = 0; channel < shot_channels(); channel++) {
        var light = 0.0;
        if face >= 0 {
            let at = face_index(channel, vec2i(source));
            let below = at + face_stride();
            light = bilinear(vec4f(smoothed[at], smoothed[at + 1], smoothed[below], smoothed[below + 1]), fract(source));
        }
        bent[chip_index(channel, pixel)] = light;
    }
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn write_depth(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    let face = face_of(pixel);
    if any(pixel >= shot_size()) || (face >= 0 && face != face_number()) {
        return;
    }
    var depth = 0x7F800000u;  // infinity, which a shader may not compute
    if face >= 0 {
        let inv_depth = face_inv_depth(vec2i(round(source_of(pixel))));
        if inv_depth > 0.0 {
            depth = bitcast<u32>(select(1.0, tables[table_stretch() + chip_index(0, pixel)], table_stretch() > 0) / inv_depth);
        }
    }
    outputs[pixel.y * shot_size().x + pixel.x] = depth;
}

// The face is the Sun's probe.
@compute @workgroup_size(1)
fn measure_sun() {
    var inside = 0.0;
    var open = 0.0;
    for (var index = 0; index < $sky.PROBE * $sky.PROBE; index++) {
        let pixel = vec2i(index % $sky.PROBE, index / $sky.PROBE);
        if length(vec2f(pixel) - 0.5 * ($sky.PROBE - 1.0)) < $sky.PROBED_RADIUS {
            inside += 1.0;
            open += f32(face_inv_depth(pixel) <= 0.0);
        }
    }
    totals[SUN_SHARE] = min(open / inside, sun_most());
}

// At one of the lens's coarse rays.
fn glare_wings(coarse: vec2i) -> f32 {
    let held = clamp(coarse, vec2i(0), table_coarse() - 1);
    let at = table_rays() + 3 * (held.y * table_coarse().x + held.x);
    let apart = vec3f(tables[at], tables[at + 1], tables[at + 2]) - sun_way();
    let core = $camera_optics.GLARE_CORE;
    let falloff = pow(dot(apart, apart) + core * core, -1.5) - pow($camera_head.GLARE_REACH, -3.0);
    return $camera_optics.GLARE * core / 2.0 * max(falloff, 0.0);
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn add_glare(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    if pixel.y >= shot_size().y || face_of(pixel) < 0 {
        return;
    }
    let place = (vec2f(pixel) + 0.5) * vec2f(table_coarse()) / vec2f(vec2i(shot_stride(), shot_size().y)) - 0.5;
    let first = vec2i(floor(place));
    let upper = vec2f(glare_wings(first), glare_wings(first + vec2i(1, 0)));
    let lower = vec2f(glare_wings(first + vec2i(0, 1)), glare_wings(first + 1));
    let glare = bilinear(vec4f(upper, lower), fract(place)) * totals[SUN_SHARE] * sun_light();
    for (var channel = 0; channel < shot_channels(); channel++) {
        set_chip_light(chip_index(channel, pixel), chip_light(chip_index(channel, pixel)) + glare[channel]);
    }
}

// The light that dust scatters. Each workgroup has a channel.
@compute @workgroup_size(GROUP_SIZE)
fn measure_mean(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let spacing = $camera_optics.VEIL_SPACING;
    let counts = (vec2i(shot_stride(), shot_size().y) + spacing - 1) / spacing;
    var total = 0.0;
    for (var index = i32(thread); index < counts.x * counts.y; index += GROUP_SIZE) {
        let pixel = spacing * vec2i(index % counts.x, index / counts.x);
        total += min(chip_light(chip_index(i32(group.x), pixel)), $camera_optics.BRIGHTEST_VEILED);
    }
    total = workgroup_sum(i32(thread), total);
    if thread == 0u {
        totals[MEANS + i32(group.x)] = total / f32(counts.x * counts.y);
    }
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn add_veil(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    for (var channel = 0; channel < shot_channels() && pixel.y < shot_size().y; channel++) {
        var light = chip_light(chip_index(channel, pixel)) * tables[table_passed() + chip_index(0, pixel)];
        if table_scattered() > 0 {
            light += totals[MEANS + channel] * tables[table_scattered() + chip_index(0, pixel)];
        }
        set_chip_light(chip_index(channel, pixel), light);
    }
}

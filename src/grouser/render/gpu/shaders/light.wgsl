// How surfaces reflect, and the light of the ground, lamps and air: `photometry.py`, `bounce.py`, `lamps.py`, `lighting.py`.

struct Phase {
    half_sine: f32,  // of the phase angle
    value: f32,
    lunar_share: f32,
}

fn phase_of(toward_eye: vec3f, toward_light: vec3f) -> Phase {
    let half_sine = sqrt(saturate(0.5 - 0.5 * dot(toward_eye, toward_light)));
    let rows = half_sine * $photometry.PHASES;
    let row = four_of_light(4 * i32(rows));
    return Phase(half_sine, row.x + row.y * fract(rows), row.z);
}

fn reflectance(phase: Phase, signed_incidence: f32, emission: f32, lunar: f32) -> f32 {
    let incidence = max(signed_incidence, 0.0);
    let seeliger = (2.0 + $photometry.ROUGH_VIEW) / (incidence + max(emission, 0.0) + $photometry.ROUGH_VIEW);
    return incidence * mix(1.0, seeliger, phase.lunar_share * lunar) * mix(1.0, phase.value, lunar);
}

fn rough_incidence(incidence: f32) -> f32 {
    return 0.5 * (incidence + sqrt(incidence * incidence + 0.002));
}

// The irradiance from above (side 0) or from below (side 1).
fn bounce_at(side: i32, place: vec2f) -> f32 {
    let from_centre = abs(place + frame_bounce_frames($bounce.LEVELS).xy);
    let outward = max(from_centre.x, from_centre.y) / ($bounce.REACH * $bounce.FINEST);
    let level = i32(clamp(0.5 * rough_log2(outward) + 1.0, 0.0, $bounce.LEVELS - 1.0));
    let grid = frame_bounce_frames(level);
    let uv = clamp(grid.xy + place * grid.z, vec2f(0.0), vec2f($bounce.SIDE - 1.001));
    let cell = ((side * $bounce.LEVELS + level) * $bounce.SIDE + i32(uv.y)) * $bounce.SIDE + i32(uv.x);
    let share = fract(uv);
    return dot(four_of_light($gpu_resident.FIRST_BOUNCE + 4 * cell), vec4f(1.0, share, share.x * share.y));
}

fn unshadowed(k: i32, way: vec3f, inverse_distance: f32) -> f32 {
    let projected = lamp_project(k) * way;
    let scale = 1.0 / max(projected.z, 1e-3);
    let uv = projected.xy * scale;
    if any(uv <= vec2f(0.0)) || any(uv >= vec2f(f32(MAP_SIZE - 1))) {
        return 1.0;
    }
    let first = vec2i(uv) + vec2i(0, (frame_first_lamp() + k) * MAP_SIZE);
    let upper = vec2f(mapped_inv_depth(first), mapped_inv_depth(first + vec2i(1, 0)));
    let lower = vec2f(mapped_inv_depth(first + vec2i(0, 1)), mapped_inv_depth(first + vec2i(1, 1)));
    return bilinear(step(vec4f(upper, lower), vec4f(1.002 * scale * inverse_distance)), fract(uv));
}

fn lamplight(point: vec3f, toward_eye: vec3f, normal: vec3f, lunar: f32) -> vec3f {
    var total = vec3f(0.0);
    for (var k = 0; k < frame_lamps().y; k++) {
        let toward_lamp = lamp_position(k) - point;
        let inverse = inverseSqrt(dot(toward_lamp, toward_lamp) + 1e-6);
        let way = toward_lamp * inverse;
        let beam = saturate((-dot(way, lamp_axis(k)) - lamp_edge(k)) * lamp_sharpness(k));
        if beam > 0.0 {
            let incidence = mix(dot(normal, way), rough_incidence(dot(normal, way)), lunar);
            var light = reflectance(phase_of(toward_eye, way), incidence, dot(normal, toward_eye), lunar);
            light *= unshadowed(k, normal * $lamps.LIFT * lamp_texel(k) - way, inverse);
            total += lamp_intensity(k) * light * beam * beam * (3.0 - 2.0 * beam) * inverse * inverse;
        }
    }
    return total;
}

fn is_hazy() -> bool {
    return light_haze_distance() < 1e30;
}

// The light of the sky in one direction, which is also that of the haze.
fn airlight(toward_eye: vec3f, half_sine: f32) -> vec3f {
    let up = max(-toward_eye.z, 0.0);
    let wide = fourth_power(half_sine * half_sine);
    let sky = mix(light_horizon(), light_zenith(), 1.3 * up / (up + 0.3)) * (0.89 + 0.85 * wide);
    return sky + light_aureole() * fourth_power(wide * wide);
}

fn fourth_power(x: f32) -> f32 {
    return (x * x) * (x * x);
}

// A grey picture has the luminance in every component.
fn in_channels(color: vec3f) -> vec3f {
    return select(color, vec3f(dot(color, $pictures.LUMINANCE)), frame_channels() == 1);
}

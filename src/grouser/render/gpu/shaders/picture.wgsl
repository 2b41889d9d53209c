// The passes over a whole picture: shading, the smoothing of outlines (`edges.py`), and the truth (`truth.py`).

const LONGEST_RUN: i32 = 256;  // pixels of an outline that are followed each way

fn light_index(channel: i32, pixel: vec2i) -> i32 {
    return (channel * view_height() + pixel.y) * frame_stride() + pixel.x;
}

fn shade_pixel(pixel: vec2i) {
    let hit = hit_at(pixel);
    let ray = pixel_ray(vec2f(pixel));
    let toward_eye = -normalize(ray);
    let phase = phase_of(toward_eye, light_sun());
    let depth = 1.0 / max(hit.inv_depth, view_least_inv_depth());
    let point = ray * depth;
    let sunlight = bitcast<f32>(marks[light_index(0, pixel)].x);
    var color = vec3f(0.0);
    if hit.id > 0 {
        let clearance = min(sunlight, rover_sunlight(point, point, 0.0));
        color = shade_soil(hit.id, point, toward_eye, phase, depth * view_pixel(), clearance);
    } else if hit.id < 0 {
        color = shade_solid(hit.id, vec2f(pixel), point, toward_eye, phase, depth * view_pixel(), sunlight);
    }
    if is_hazy() {
        let lost = select(length(point) / (length(point) + light_haze_distance()), 1.0, hit.id == 0);
        color = mix(color, in_channels(airlight(toward_eye, phase.half_sine)), lost);
    }
    for (var channel = 0; channel < frame_channels(); channel++) {
        shaded[light_index(channel, pixel)] = color[channel];
    }
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn shade(@builtin(global_invocation_id) invocation: vec3u) {
    if i32(invocation.y) < view_height() {
        shade_pixel(vec2i(invocation.xy));
    }
}

// One triangle that covers the picture.
@vertex
fn shade_vertex(@builtin(vertex_index) vertex: u32) -> @builtin(position) vec4f {
    return vec4f(4.0 * vec2f(vec2u(vertex & 1u, vertex >> 1)) - 1.0, 0.5, 1.0);
}

@fragment
fn shade_fragment(@builtin(position) position: vec4f) -> @location(0) vec2u {
    shade_pixel(vec2i(position.xy));
    return vec2u(0u);
}

// Whether the inverse depth steps far more to the next pixel than it does on one side of the two.
fn jumps(pixel: vec2i, across: vec2i) -> bool {
    let here = hit_at(pixel).inv_depth;
    let there = hit_at(pixel + across).inv_depth;
    let excess = abs(there - here) - 0.01 * max(here, there);
    if excess <= 0.0 {
        return false;
    }
    return excess > 3.0 * min(abs(here - hit_at(pixel - across).inv_depth), abs(hit_at(pixel + 2 * across).inv_depth - there));
}

fn find_edges(pixel: vec2i) -> u32 {
    if pixel.y < 1 || pixel.y >= view_height() - 2 || pixel.x >= view_width() {
        return 0u;
    }
    let has_sides = pixel.x > 0 && pixel.x < view_width() - 2;
    return u32(jumps(pixel, vec2i(0, 1))) | (u32(has_sides && jumps(pixel, vec2i(1, 0))) << 1);
}

fn has_edge(side: u32, pixel: vec2i) -> bool {
    let is_inside = all(pixel >= vec2i(0)) && all(pixel < vec2i(view_width(), view_height()));
    return is_inside && ((marks[light_index(0, pixel)].y >> side) & 1u) != 0u;
}

// How far the true outline is past that between a pixel and the next, from the steps at the two ends of its run.
fn edge_shift(side: u32, pixel: vec2i, across: vec2i) -> f32 {
    if !has_edge(side, pixel) {
        return 0.0;
    }
    var lengths = vec2f(0.0);
    var steps = vec2f(0.0);
    for (var end = 0; end < 2; end++) {
        let along = across.yx * (2 * end - 1);
        var count = 1;
        while count < LONGEST_RUN && has_edge(side, pixel + count * along) {
            count++;
        }
        let past = pixel + count * along;
        lengths[end] = f32(count) - 0.5;
        steps[end] = 0.5 * (f32(has_edge(side, past + across)) - f32(has_edge(side, past - across)));
    }
    return dot(steps, max(1.0 - 2.0 * lengths / (lengths.x + lengths.y), vec2f(0.0)));
}

fn shaded_at(pixel: vec2i) -> vec3f {
    let last = frame_channels() - 1;
    return vec3f(shaded[light_index(0, pixel)], shaded[light_index(last / 2, pixel)], shaded[light_index(last, pixel)]);
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn smooth_edges(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    if pixel.y >= view_height() {
        return;
    }
    var color = shaded_at(pixel);
    for (var side = 0u; side < 2u; side++) {
        let across = vec2i(vec2u(side, 1u - side));
        let of_next = -edge_shift(side, pixel, across);
        let of_last = edge_shift(side, pixel - across, across);
        if of_last > 0.0 {
            color = mix(color, shaded_at(pixel - across), of_last);
        }
        if of_next > 0.0 {
            color = mix(color, shaded_at(pixel + across), of_next);
        }
    }
    for (var channel = 0; channel < frame_channels(); channel++) {
        smoothed[light_index(channel, pixel)] = color[channel];
    }
}

// Five planes of `outputs`: the label, the instance, and the normal's three axes.
@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn write_truth(@builtin(global_invocation_id) invocation: vec3u) {
    let pixel = vec2i(invocation.xy);
    if pixel.x >= view_width() || pixel.y >= view_height() {
        return;
    }
    let hit = hit_at(pixel);
    var label: i32 = $labels.Label.SKY;
    var instance = 0;
    var normal = vec3f(0.0);
    if hit.id > 0 {
        let place = pixel_ray(vec2f(pixel)).xy / hit.inv_depth;
        let lowering = rut_depth(place);
        label = select($labels.Label.SOIL, $labels.Label.HEAP, lowering < -$truth.LABELLED_HEAP);
        label = select(label, $labels.Label.RUT, lowering > $truth.LABELLED_RUT);
        let aside = vec2f(0.5 / tracks_density(), 0.0);
        let ahead = vec2f(rut_depth(place + aside), rut_depth(place + aside.yx));
        let behind = vec2f(rut_depth(place - aside), rut_depth(place - aside.yx));
        normal = normalize(vec3f((ahead - behind) * tracks_density() - ground_at(hit.id, place).xy, 1.0));
    } else if hit.id < 0 {
        let facet = facet_of(hit.id);
        label = solid_label(facet.solid);
        instance = solid_instance(facet.solid);
        normal = facet_normal(facet, vec2f(pixel));
    }
    let plane = view_width() * view_height();
    let at = pixel.y * view_width() + pixel.x;
    outputs[at] = u32(label);
    outputs[at + plane] = u32(instance);
    for (var axis = 0; axis < 3; axis++) {
        outputs[at + (2 + axis) * plane] = bitcast<u32>(normal[axis]);
    }
}

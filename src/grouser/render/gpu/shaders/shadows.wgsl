// Each pixel's clearance of shadows, in penumbra widths: `shadows.py`, `relief_shadows.py` and `rovershadow.py`.

const CLEAR: f32 = $shadow_geometry.CLEAR;
const SUN_WIDTH: f32 = $shadow_geometry.SUN_WIDTH;
const CULLED: i32 = 2048;  // shadows that a workgroup culls at a time

var<workgroup> bounds: array<atomic<u32>, 6>;  // of its points along the Sun's axes: the negated least, and the greatest
var<workgroup> kept: array<i32, CULLED>;
var<workgroup> kept_count: atomic<i32>;

// Whole numbers in the same order as the floats, and back.
fn ordered(value: f32) -> u32 {
    let word = bitcast<u32>(value);
    return select(word | 0x80000000u, ~word, word >= 0x80000000u);
}

fn bound(index: i32) -> f32 {
    let word = atomicLoad(&bounds[index]);
    return bitcast<f32>(select(~word, word & 0x7FFFFFFFu, word >= 0x80000000u));
}

// `seen` is the point along the Sun's axes.
fn clear_of_prism(k: i32, seen: vec3f, depth: f32, id: i32) -> f32 {
    let low = shadow_low(k);
    let spared = shadow_spared(k);
    if any(seen <= low) || any(seen >= shadow_high(k)) || (id > spared.x && id <= spared.y) {
        return CLEAR;
    }
    let local = seen - shadow_origin(k);
    var outside = max(low.y - seen.y, low.z - seen.z);
    for (var plane = shadow_planes(k).x; plane < shadow_planes(k).y; plane++) {
        outside = max(outside, dot(prism_plane(plane), vec4f(local, 1.0)));
    }
    return outside / (max(-local.z * SUN_WIDTH, 0.0) + depth * view_pixel());
}

fn relief_plane(k: i32, plane: i32, place: vec2f) -> f32 {
    let columns = $relief_shadows.COLUMNS;
    let at = ((3 * relief_map(k) + plane) * $relief_shadows.ROWS + i32(place.y)) * columns + i32(place.x);
    let corners = vec4f(relief_maps[at], relief_maps[at + 1], relief_maps[at + columns], relief_maps[at + columns + 1]);
    return bilinear(corners, fract(place));
}

fn clear_of_relief(k: i32, point: vec3f, depth: f32, id: i32) -> f32 {
    let turned = relief_matrix(k) * point;
    if any(turned <= relief_low(k)) || any(turned >= relief_high(k)) {
        return CLEAR;
    }
    let mapped = turned + relief_origin(k);
    let last = vec2f($relief_shadows.COLUMNS, $relief_shadows.ROWS) - 1.0;
    if mapped.x <= 0.0 || mapped.x >= last.x || mapped.y <= 0.0 {
        return CLEAR;
    }
    let place = min(mapped.xy, last - 0.001);
    var level = mapped.z;
    if id > 0 {
        level = mix(level, relief_plane(k, 0, place), saturate((last.y - mapped.y) / $relief_shadows.HANDOVER));
    }
    let rows = max(mapped.y - relief_plane(k, 2, place), 1.0);
    return (level - relief_plane(k, 1, place)) / (rows * relief_spread(k) + depth * view_pixel() * relief_rise(k));
}

// Whether a shadow may fall on a workgroup's pixels. The prisms are numbered first, and then the relief's maps.
fn may_fall(k: i32, low: vec3f, high: vec3f, first: vec2i) -> bool {
    if k < frame_shadows().y {
        let in_columns = first.x <= shadow_right(k) && first.x + i32(GROUP_SIDE) > shadow_left(k);
        return in_columns && all(low < shadow_high(k)) && all(high > shadow_low(k));
    }
    let window = relief_window(k - frame_shadows().y);
    return all(first <= window.yw) && all(first + i32(GROUP_SIDE) > window.xz);
}

@compute @workgroup_size(GROUP_SIDE, GROUP_SIDE)
fn find_shadows(
    @builtin(global_invocation_id) invocation: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let pixel = vec2i(invocation.xy);
    let thread = i32(local_index);
    let is_inside = pixel.y < view_height();
    let hit = hit_at(vec2i(pixel.x, min(pixel.y, view_height() - 1)));
    let depth = 1.0 / (hit.inv_depth + 1e-12);
    let point = pixel_ray(vec2f(pixel)) * depth;
    let seen = frame_sun_axes() * point;
    let is_surface = is_inside && hit.id != 0;
    if thread < 6 {
        atomicStore(&bounds[thread], 0u);  // some drivers do not clear a workgroup's memory
    }
    workgroupBarrier();
    if is_surface {
        for (var axis = 0; axis < 3; axis++) {
            atomicMax(&bounds[axis], ordered(-seen[axis]));
            atomicMax(&bounds[3 + axis], ordered(seen[axis]));
        }
    }
    let prisms = frame_shadows().y;
    let count = prisms + frame_reliefs().y;
    var clearance = CLEAR;
    for (var start = 0; start < count; start += CULLED) {
        workgroupBarrier();
        if thread == 0 {
            atomicStore(&kept_count, 0);
        }
        workgroupBarrier();
        let low = -vec3f(bound(0), bound(1), bound(2));
        let high = vec3f(bound(3), bound(4), bound(5));
        let end = select(0, min(start + CULLED, count), atomicLoad(&bounds[0]) != 0u);  // nothing falls on the sky
        for (var k = start + thread; k < end; k += GROUP_SIZE) {
            if may_fall(k, low, high, vec2i(group.xy * GROUP_SIDE)) {
                kept[atomicAdd(&kept_count, 1)] = k;
            }
        }
        workgroupBarrier();
        for (var index = select(0, atomicLoad(&kept_count), is_surface) - 1; index >= 0; index--) {
            let k = kept[index];
            if k < prisms {
                clearance = min(clearance, clear_of_prism(k, seen, depth, hit.id));
            } else {
                clearance = min(clearance, clear_of_relief(k - prisms, point, depth, hit.id));
            }
        }
    }
    if is_inside {
        marks[pixel.y * frame_stride() + pixel.x] = vec2u(bitcast<u32>(clearance), find_edges(pixel));
    }
}

// The weights of a cubic B-spline.
fn spline(t: f32) -> vec4f {
    let s = 1.0 - t;
    let inner = 2.0 / 3.0 - vec2f(t * t * (1.0 - 0.5 * t), s * s * (1.0 - 0.5 * s));
    return vec4f(s * s * s / 6.0, inner, t * t * t / 6.0);
}

// `lifted` is 1 for a point on a rover, and else 0.
fn rover_sunlight(point: vec3f, normal: vec3f, lifted: f32) -> f32 {
    var clearance = CLEAR;
    for (var k = 0; k < frame_rovers().y; k++) {
        let density = rover_density(k);
        let place = rover_origin(k) + rover_matrix(k) * (point + normal * lifted * 2.5 / density);
        let size = f32(MAP_SIZE);
        if any(place.xy <= vec2f(1.0)) || any(place.xy >= vec2f(size - 3.0)) || place.z * density <= -0.5 * size {
            continue;
        }
        let own = 1.0 / max(rover_distance(k) + place.z - lifted * 1.5 / density, 1e-3);
        let first = vec2i(place.xy) + vec2i(-1, rover_first_row(k) - 1);
        let across = spline(fract(place.x));
        let along = spline(fract(place.y));
        var covered = 0.0;
        for (var j = 0; j < 4; j++) {
            for (var i = 0; i < 4; i++) {
                covered += select(0.0, across[i] * along[j], mapped_inv_depth(first + vec2i(i, j)) > own);
            }
        }
        if covered > 0.0 {
            let sharpness = clamp(2.0 / max(place.z * SUN_WIDTH * density, 0.1), 1.02, 1.6);
            let clear_by = 0.5 - covered;
            clearance = min(clearance, clear_by * sharpness * (1.0 + 4.0 * clear_by * clear_by));
        }
    }
    return clearance;
}

// The look of ruts, pits and heaps: `tracks.py`.

struct MovedSoil {
    ground: vec4f,  // as `ground_at` gives it
    contrast: f32,  // the factor on the grain's
    share: f32,
}

fn knot(corner: vec2f) -> f32 {
    let wrapped = vec2i(corner) & vec2i($tracks.PERIOD / 4 - 1);
    return f32(bitcast<i32>(scramble(u32(wrapped.x * $tracks.PERIOD + wrapped.y + 1)))) / 2147483648.0;
}

// One octave, on a lattice whose first axis is `axis`.
fn clod_slopes(nodes: vec2f, axis: vec2f, footprint: f32) -> vec2f {
    let turn = mat2x2f(axis, vec2f(-axis.y, axis.x));
    let place = nodes * turn;
    let corner = floor(place);
    let t = place - corner;
    let low = vec2f(knot(corner), knot(corner + vec2f(1.0, 0.0)));
    let high = vec2f(knot(corner + vec2f(0.0, 1.0)), knot(corner + 1.0));
    let eased = t * t * (3.0 - 2.0 * t);
    let steps = vec2f(mix(low.y - low.x, high.y - high.x, eased.y), mix(high.x - low.x, high.y - low.y, eased.x));
    let size = 1.0 / length(axis);
    return size * saturate(1.5 - 1.5 * footprint / size) * (turn * (steps * 6.0 * t * (1.0 - t)));
}

// Their east and north slope, and the tangent of the next crest toward the Sun.
fn grouser_marks(nodes: vec2f, blur: vec2f) -> vec3f {
    let node = vec2i(nodes + 0.5);
    let page = page_of(node);
    if page < 0 {
        return vec3f(0.0);
    }
    let at = page + 2 * LOOSE + 4 * index_in_page(node);
    let fields = bitcast<vec4f>(vec4u(soil[at], soil[at + 1], soil[at + 2], soil[at + 3]));
    let wave_vector = fields.zw;
    let turns = (fields.y + dot(wave_vector, nodes - vec2f(node)) / tracks_density()) * (0.5 / PI);
    let mark = fields.x * saturate(1.15 - 0.19 * abs(dot(wave_vector, blur)));
    let ridge = 0.4 * mark * (1.0 - wave(turns)) * abs(dot(wave_vector, light_bearing()));
    return vec3f(mark * wave(turns + 0.25) * wave_vector, ridge);
}

fn moved_soil(place: vec2f, blur: vec2f, ground: vec4f) -> MovedSoil {
    let nodes = on_lattice(place);
    let depth = soil_between_nodes(LOWERING, nodes);
    if depth == 0.0 {
        return MovedSoil(ground, 1.0, 0.0);
    }
    let loose = soil_between_nodes(LOOSE, nodes);
    let density = tracks_density();
    let footprint = length(blur) * density;
    let radius = clamp(0.5 * footprint, 0.4, $tracks.WIDEST_STEP);
    let ahead = soil_between_nodes(LOWERING, nodes + vec2f(radius, 0.0));
    let left = soil_between_nodes(LOWERING, nodes + vec2f(-0.5, $tracks.SINE) * radius);
    let right = soil_between_nodes(LOWERING, nodes - vec2f(0.5, $tracks.SINE) * radius);
    var wall = vec2f((left + right - 2.0 * ahead) / 3.0, (right - left) * 0.5 / $tracks.SINE) * density / radius;
    let steepness = length(wall);
    let cells = depth * density;
    let steep = saturate(4.0 * steepness - 1.0);
    let thick = loose / $tracks.DUG_THICKNESS;
    let dug = clamp(thick, steep, 1.0);
    let cloddy = clamp(thick - 0.8, steep * saturate(cells - 1.0), 1.0);
    let pressed = saturate(depth / $tracks.PRESSED_DEPTH) * (1.0 - dug);
    let marked = pressed * saturate(2.5 * cells / (abs(cells) + steepness + 1e-4) - 1.0);
    var rise = 0.0;
    if marked > 0.0 {
        let found = marked * grouser_marks(nodes, blur);
        wall += found.xy;
        rise = found.z;
    }
    if cloddy > 0.0 {
        let axes = $tracks.CLOD_AXES;
        let slopes = clod_slopes(nodes, axes[0], footprint) + clod_slopes(nodes, axes[1], footprint);
        wall += $tracks.CLOD_SLOPE * cloddy * slopes;
    }
    let darkening = pressed * (0.16 + min(0.6 * rise, 0.2)) + dug * light_dug_darkening();
    for (var index = 0; index < 2; index++) {
        let away = $tracks.SHADING_DISTANCES[index];
        if light_rise() * away < $tracks.DEEP_PIT {
            rise = max(rise, (depth - soil_between_nodes(LOWERING, nodes + light_bearing() * away)) * density / away);
        }
    }
    let share = saturate((abs(depth) + loose - $tracks.UNSEEN) / $tracks.PRESSED_DEPTH);
    let horizon = mix(ground.z, max(ground.z, rise + dot(ground.xy, light_bearing())), share);
    return MovedSoil(
        vec4f(ground.xy + share * wall, horizon, ground.w - (1.0 + ground.w) * share * darkening),
        1.0 + share * ($tracks.PRESSED_GRAIN * pressed + $tracks.DUG_GRAIN * dug),
        share,
    );
}
